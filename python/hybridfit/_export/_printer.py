"""The one printer of the core's graph. A dialect only says how a language spells its functions."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from hybridfit import _core

Expr = int
"""A node of the graph."""

_LONGEST_FORMULA = 90  # characters, so that neither a reader nor a compiler meets deep nesting


class _Binding(IntEnum):
    TRUTH = 0
    SUM = 1
    PRODUCT = 2
    ATOM = 3


_INFIX = {
    "add": ("+", _Binding.SUM),
    "subtract": ("-", _Binding.SUM),
    "multiply": ("*", _Binding.PRODUCT),
    "divide": ("/", _Binding.PRODUCT),
    "less": ("<", _Binding.TRUTH),
    "less_equal": ("<=", _Binding.TRUTH),
    "equal": ("==", _Binding.TRUTH),
}


class _Formula(NamedTuple):
    text: str
    binding: _Binding = _Binding.ATOM


@dataclass(frozen=True)
class Dialect:
    function: Callable[[str], str]
    """The name of the function for one of the core's operations."""
    choice: str
    """A template with `condition`, `yes` and `no`."""
    infinity: str
    nan: str

    def number(self, value: float | None) -> str:
        """None is how the model file writes NaN."""
        if value is None or math.isnan(value):
            return self.nan
        return repr(float(value)).replace("inf", self.infinity)


@dataclass
class Printer:
    graph: _core.Graph
    dialect: Dialect
    variables: Mapping[int, str]
    define: Callable[[str], str] | None = None
    """Stores a part that is shared or long, and returns its name. Without it, all is written out."""
    _printed: dict[Expr, _Formula] = field(default_factory=dict)

    def formulas(self, roots: Sequence[Expr]) -> list[str]:
        nodes = {part: self.graph.node(part) for part in self.graph.parts(roots)}
        uses = Counter(roots)
        for part, (_, operands, *_) in reversed(nodes.items()):
            if uses[part] and part not in self._printed:
                uses.update(operands)
        for part, (operation, operands, scale, offset, variable) in nodes.items():
            if not uses[part] or part in self._printed:
                continue
            formula = self._formula(operation, operands, scale, offset, variable)
            worth_a_name = operands and (uses[part] > 1 or len(formula.text) > _LONGEST_FORMULA)
            if self.define and worth_a_name and formula.binding != _Binding.TRUTH:
                formula = _Formula(self.define(formula.text))
            self._printed[part] = formula
        return [self._operand(root) for root in roots]

    def remember(self, expr: Expr, name: str) -> None:
        """Later formulas use this name for it."""
        if self.graph.node(expr)[1] and self._printed[expr].binding != _Binding.TRUTH:
            self._printed[expr] = _Formula(name)

    def _formula(
        self, operation: str, operands: list[Expr], scale: float, offset: float, variable: int
    ) -> _Formula:
        number = self.dialect.number
        if operation == "constant":
            return _Formula(number(offset), _Binding.SUM if math.copysign(1, offset) < 0 else _Binding.ATOM)
        if operation == "variable":
            return _Formula(self.variables[variable])
        if operation == "affine":
            return self._affine(operands[0], scale, offset)
        if operation in _INFIX:
            sign, binding = _INFIX[operation]
            left, right = self._operand(operands[0], binding), self._operand(operands[1], binding + 1)
            return _Formula(f"{left} {sign} {right}", binding)
        if operation == "where":
            test, yes, no = self._printed[operands[0]], *map(self._operand, operands[1:])
            condition = test.text if test.binding == _Binding.TRUTH else f"{test.text} != 0"
            return _Formula(self.dialect.choice.format(condition=condition, yes=yes, no=no))
        arguments = [self._operand(each) for each in operands]
        if operation in ("fade", "fade_slope"):
            arguments += [number(scale), number(max(offset, -1e300))]
        return _Formula(f"{self.dialect.function(operation)}({', '.join(arguments)})")

    def _affine(self, operand: Expr, scale: float, offset: float) -> _Formula:
        number = self.dialect.number
        text = self._operand(operand, _Binding.PRODUCT)
        if abs(scale) != 1:
            text = f"{text} * {number(abs(scale))}"
        if scale < 0:
            return _Formula(f"{number(offset)} - {text}" if offset else f"-{text}", _Binding.SUM)
        if offset:
            return _Formula(f"{text} {'-' if offset < 0 else '+'} {number(abs(offset))}", _Binding.SUM)
        return _Formula(text, _Binding.PRODUCT)

    def _operand(self, expr: Expr, least: int = _Binding.SUM) -> str:
        """As a number, in brackets if it binds less than its place needs."""
        text, binding = self._printed[expr]
        if binding == _Binding.TRUTH:
            return self.dialect.choice.format(condition=text, yes="1.0", no="0.0")
        return f"({text})" if binding < least else text


class Identifiers:
    """Unique names of ASCII letters, digits and underscores, as C and SBML both need them."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        """Each of these names that is an identifier already stays as it is."""
        names = list(dict.fromkeys(names))
        self._taken = {name for name in names if name.isascii() and name.isidentifier()}
        self._given = {name: name if name in self._taken else self.new(name) for name in names}

    def __getitem__(self, name: str) -> str:
        return self._given[name]

    def new(self, wish: str) -> str:
        name = re.sub(r"\W|^(?=\d)", "_", wish, flags=re.ASCII)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
