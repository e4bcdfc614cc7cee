"""An SBML Level 3 document in which everything is a parameter. Only this module meets libSBML."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.polynomial import Chebyshev, chebyshev
from scipy.special import erfcx

from hybridfit._errors import HybridFitError, ModelError
from hybridfit._export._exported import printable
from hybridfit._export._printer import Dialect, Identifiers

try:
    import libsbml
except ImportError:
    raise HybridFitError('SBML needs libSBML. Install it with: pip install "hybridfit[sbml]"') from None

_OF_MATHML = {"power": "pow", "log": "ln", "atan": "arctan"} | {
    name: name for name in ("exp", "sqrt", "abs", "sin", "cos", "tan", "sinh", "cosh", "tanh")
}


def _erf_of_size() -> str:
    """erf(|x|) to 1e-13, since erfc(a) exp(a²) is nearly a polynomial in 1 / (a + 3)."""
    fit = Chebyshev.interpolate(lambda t: erfcx(1 / t - 3), 15, domain=(1 / 9, 1 / 3))
    offset, scale = map(float, fit.mapparms())
    *lower, highest = map(float, chebyshev.cheb2poly(fit.coef))
    powers = "".join(f"({each!r} + ({offset!r} + {scale!r} / (abs(x) + 3)) * " for each in lower)
    return f"(1 - exp(-x * x) * {powers}{highest!r}{')' * len(lower)})"


# What Level 3 Version 1 lacks: the arguments, and then the body.
_DEFINED = {
    "min": "a, b, piecewise(a, a < b, b)",
    "max": "a, b, piecewise(a, a > b, b)",
    "sigmoid": "x, 1 / (1 + exp(-x))",
    "softplus": "x, piecewise(x, x > 0, 0) + ln(1 + exp(-abs(x)))",
    "expm1": "x, piecewise(x + x^2 / 2, abs(x) < 1e-5, exp(x) - 1)",
    "log1p": "x, piecewise(x - x^2 / 2, abs(x) < 1e-5, ln(1 + x))",
    "erf": f"x, piecewise(1, x > 0, -1, x < 0, 0) * {_erf_of_size()}",
    "fade": "state, push, scale, lowest, piecewise(1, push >= 0 || state <= lowest || state * scale >= 1, "
    "0, state <= 0, 1 - (1 - state * scale)^2)",
}


class Document:
    """A formula names an id as `ref(id)`, so that one such as `pi` or `time` is not taken for a keyword."""

    def __init__(self, title: str, names: Iterable[str]) -> None:
        self.ids = Identifiers(names)
        self.dialect = Dialect(self._function, "piecewise({yes}, {condition}, {no})", "INF", "NaN")
        self._document = libsbml.SBMLDocument(3, 1)
        self._model = self._document.createModel(self.ids.new("hybridfit_model"))
        self._model.setName(printable(title))
        self._references: dict[str, str] = {}
        self._referred: dict[str, str] = {}
        self._functions: dict[str, str] = {}

    def ref(self, sid: str) -> str:
        if sid not in self._references:
            # No id may be spelt like a stand-in, as they are renamed one by one.
            stand_in = self._references[sid] = self.ids.new(f"_ref{len(self._references)}")
            self._referred[stand_in] = sid
        return self._references[sid]

    def parameter(
        self, sid: str, value: float | None = None, *, name: str = "", constant: bool = False
    ) -> str:
        parameter = self._model.createParameter()
        parameter.setId(sid)
        parameter.setName(printable(name or sid))
        parameter.setConstant(constant)
        if value is not None:
            parameter.setValue(value)
        return self.ref(sid)

    def assigned(self, sid: str, formula: str, name: str = "") -> str:
        """A parameter that always equals the formula."""
        self._set(self._model.createAssignmentRule(), formula).setVariable(sid)
        return self.parameter(sid, name=name)

    def clock(self, origin: str) -> str:
        """The study's time, which is `origin` where the simulation begins."""
        reference = self.assigned(sid := self.ids.new("t"), f"time + {origin}")
        # Under its usual name, libSBML would mistake SBML's time for a variable that the study calls `time`.
        self._model.getRule(sid).getMath().getChild(0).setName(self.ids.new("time"))
        return reference

    def set_slope(self, sid: str, formula: str) -> None:
        self._set(self._model.createRateRule(), formula).setVariable(sid)

    def set_start(self, sid: str, formula: str) -> None:
        """A plain number becomes the value, which every tool lets its user change."""
        if re.fullmatch(r"[-+.\de]+", formula):
            self._model.getParameter(sid).setValue(float(formula))
        else:
            self._set(self._model.createInitialAssignment(), formula).setSymbol(sid)

    def function(self, wish: str, arguments_and_body: str) -> str:
        definition = self._model.createFunctionDefinition()
        self._set(definition, f"lambda({arguments_and_body})").setId(self.ids.new(wish))
        return self.ref(definition.getId())

    def event(self, wish: str, trigger: str, priority: int, assignments: Mapping[str, str]) -> None:
        """Of the events of one time, the highest priority goes first, and the next sees its result."""
        event = self._model.createEvent()
        event.setId(self.ids.new(wish))
        event.setUseValuesFromTriggerTime(False)
        condition = self._set(event.createTrigger(), trigger)
        condition.setInitialValue(False)
        condition.setPersistent(True)
        self._set(event.createPriority(), str(priority))
        for sid, formula in assignments.items():
            self._set(event.createEventAssignment(), formula).setVariable(sid)

    def text(self) -> str:
        return str(libsbml.writeSBMLToString(self._document))

    def _function(self, operation: str) -> str:
        if operation not in _OF_MATHML and operation not in self._functions:
            self._functions[operation] = self.function(f"{operation}_of", _DEFINED[operation])
        return _OF_MATHML.get(operation) or self._functions[operation]

    def _set(self, element: Any, formula: str) -> Any:
        tree = libsbml.parseL3Formula(formula)
        if tree is None:
            raise ModelError(f"libSBML cannot read a formula of this model: {libsbml.getLastParseL3Error()}")
        for stand_in in set(re.findall(r"_ref\d+_*", formula)):
            tree.renameSIdRefs(stand_in, self._referred[stand_in])
        element.setMath(tree)
        return element
