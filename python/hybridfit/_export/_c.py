"""The model as C99. The templates hold the fixed text, and ask `CSource` for the statements."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from textwrap import fill
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hybridfit import _core
from hybridfit._errors import ModelError
from hybridfit._export._exported import Exported
from hybridfit._export._printer import Dialect, Expr, Identifiers, Printer
from hybridfit._files import StrPath, as_path, write_text
from hybridfit._version import __version__

_OF_LIBM = {"power": "pow", "abs": "fabs"} | {
    name: name
    for name in ("log", "sqrt", "sin", "cos", "tan", "atan", "sinh", "cosh", "erf", "expm1", "log1p")
}


def write_c(core: _core.Model, file: StrPath) -> None:
    path = as_path(file)
    if not re.fullmatch(r"[A-Za-z][\w.-]*\.c", path.name, flags=re.ASCII):
        raise ModelError(
            f"'{path.name}' cannot name the C functions. Give a name such as reactor.c: a letter, "
            "then letters, digits or underscores, and .c at the end."
        )
    source = CSource(Exported(core, open_constants=False), re.sub("[.-]", "_", path.stem))
    header = path.with_suffix(".h")
    texts = {header: source.render("model.h.jinja"), path: source.render("model.c.jinja", header=header.name)}
    for target, text in texts.items():
        write_text(target, text)


class CSource:
    """Every name in the C begins with `prefix`. The study's names appear only in strings and enumerators."""

    def __init__(self, model: Exported, prefix: str, *, rate_factors: bool = False) -> None:
        """A function's `numbers` hold the parameters, any factors on the rates, and any open constants."""
        self.model, self.prefix = model, prefix
        self.dialect = Dialect(
            function=lambda name: _OF_LIBM.get(name, f"{prefix}_{name}"),
            choice=prefix + "_where({condition}, {yes}, {no})",
            infinity="INFINITY",
            nan="NAN",
        )
        parameters, exponents = len(model.names["parameters"]), model.equations["exponents"]

        def rate(place: int) -> str:
            if not rate_factors:
                return f"network[{place}]"
            return f"(network[{place}] {'+' if exponents[place] else '*'} numbers[{parameters + place}])"

        numbers: dict[str, Callable[[int], str]] = {
            "t": lambda _: "t",
            "parameters": "numbers[{}]".format,
            "constants": lambda place: f"numbers[{parameters + len(exponents) + place}]",
        }
        self.at_point = {model.x: "x"} | model.spellings(
            numbers
            | {
                "states": "states[{}]".format,
                "inputs": "inputs[{}]".format,
                "before": "before[{}]".format,
                "samples": "samples[{}]".format,
                "amounts": lambda _: "amount",
                "rates": rate,
            }
        )
        self.in_block = model.spellings(
            numbers
            | {
                "states": "states[{} * stride + cell]".format,
                "inputs": "inputs[{} * stride + cell]".format,
                "rates": "network[{}][cell]".format,
            }
        )
        self._temporaries = count()

    def render(self, template: str, **more: Any) -> str:
        environment = Environment(
            loader=PackageLoader("hybridfit._export"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters |= {"array": self._array, "number": self.dialect.number, "string": _string}
        return environment.get_template(template).render(
            c=self,
            p=self.prefix,
            model=self.model,
            equations=self.model.equations,
            version=__version__,
            identifiers=Identifiers,
            **more,
        )

    def statements(
        self, lines: Iterable[tuple[str, Expr]], variables: Mapping[int, str] | None = None
    ) -> str:
        """Each line is a statement with `{}` for its expression. Shared parts are computed before them."""
        lines, shared = list(lines), []

        def define(formula: str) -> str:
            shared.append(f"const double {(name := f'v{next(self._temporaries)}')} = {formula};")
            return name

        printer = Printer(self.model.graph, self.dialect, variables or self.at_point, define)
        formulas = printer.formulas([expr for _, expr in lines])
        return "\n".join(
            shared + [line.format(each) for (line, _), each in zip(lines, formulas, strict=True)]
        )

    def assign(self, target: str, roots: Sequence[Expr], variables: Mapping[int, str] | None = None) -> str:
        """`target` has `{}` for the place of each root."""
        return self.statements(
            ((target.format(i) + " = {};", root) for i, root in enumerate(roots)), variables
        )

    def of_x(self, line: str, source: str, *, slope: bool = False, x: str = "x") -> str:
        """A statement with a scaler or an activation, or with its slope."""
        expr = self.model.function_of_x(source)
        if slope:
            (expr,) = self.model.graph.derivatives([expr], self.model.x)
        return self.statements([(line, expr)], {self.model.x: x})

    def jacobian(self, kind: str) -> str:
        """The chain rule through the network, with a statement for each partial derivative that is not 0."""
        equations = self.model.equations
        columns, rates = equations["variables"][kind], equations["variables"]["rates"]
        width, add = len(columns), f"{self.prefix}_add"
        lines = [
            (f"jacobian[{row * width + column}] = {{}};", slope)
            for row, column, slope in self._partials(equations["balances"], columns)
        ]
        if self.model.uses_network(equations["balances"]):
            lines += [
                (f"{add}(of_rates + {column}, {width}, network_slopes[{given}], {len(rates)}, {{}});", slope)
                for given, column, slope in self._partials(equations["network_inputs"], columns)
            ]
            lines += [
                (f"{add}(jacobian + {row * width}, 1, of_rates + {rate * width}, {width}, {{}});", slope)
                for row, rate, slope in self._partials(equations["balances"], rates)
            ]
        return self.statements(lines)

    def _partials(self, roots: Sequence[Expr], variables: Sequence[int]) -> list[tuple[int, int, Expr]]:
        zero = self.model.function_of_x("0")
        return [
            (row, column, slope)
            for column, variable in enumerate(variables)
            for row, slope in enumerate(self.model.graph.derivatives(roots, variable))
            if slope != zero
        ]

    def _array(self, values: Iterable[float | None]) -> str:
        """C has no empty arrays."""
        numbers = ", ".join(map(self.dialect.number, values)) or "0"
        return "{" + fill(numbers, 105, subsequent_indent="     ", break_on_hyphens=False) + "}"


def _string(text: str) -> str:
    """Octal escapes keep out quotes, trigraphs and whatever a compiler may not read."""
    plain = re.sub(rb"[^\w ()+,.:=\[\]-]", lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{plain.decode()}"'
