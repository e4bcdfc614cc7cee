"""Turns a NumPy function of x into an expression of the study language, by calling it with a symbol."""

import math
from collections.abc import Callable
from enum import IntEnum
from numbers import Real
from typing import Any, NoReturn, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from hybridfit.plugins._kinds import Array, Function, UnusableAnswer

# A value used twice is written out twice, so a loop can double the text on every pass.
# The core takes 20,000, and may wrap a scaler in a little more.
LONGEST_EXPRESSION = 19_000
# Each point of np.interp is evaluated at every step of training, and takes up to 115 characters.
MOST_POINTS = 150


class Binding(IntEnum):
    """How tightly an expression holds together, which decides where it needs parentheses."""

    SUM = 0
    PRODUCT = 1
    POWER = 2
    ATOM = 3


class Symbol(NDArrayOperatorsMixin):
    """Stands in for an array and records what is done to it. A comparison also keeps its bare `test`."""

    def __init__(self, text: str, binding: Binding = Binding.ATOM, test: str | None = None) -> None:
        if len(text) > LONGEST_EXPRESSION:
            raise UnusableAnswer(
                f"its expression is longer than {LONGEST_EXPRESSION} characters; simplify it"
            )
        self.text = text
        self.binding = binding
        self.test = test

    def operand(self, least: int) -> str:
        return self.text if self.binding >= least else f"({self.text})"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Symbol":
        if method != "__call__":
            _refuse_whole_array(f"{ufunc.__name__}.{method}")
        # `y += 1` arrives with out=(y,); Python rebinds y to the result, so nothing need change in place.
        options.pop("out", None)
        return _apply(ufunc.__name__, inputs, options)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> "Symbol":
        return _apply(function.__name__, inputs, options)

    def clip(self, *bounds: Any, **named_bounds: Any) -> "Symbol":
        return _clip(self, *bounds, **named_bounds)

    def __bool__(self) -> NoReturn:
        raise UnusableAnswer(
            "a Python `if`, `and`, `or`, `min` or `max` on x cannot be traced; "
            "write np.where(x > 0, a, b), np.minimum or np.maximum instead"
        )

    def __float__(self) -> NoReturn:
        raise UnusableAnswer(
            "x cannot be turned into a plain number, as float() and the math module do; "
            "write np.exp(x) instead of math.exp(x), and so on"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise UnusableAnswer("x cannot be turned into an array; leave out np.array and np.asarray")

    def __getitem__(self, *_: Any) -> NoReturn:
        _refuse_whole_array("indexing")

    __setitem__ = __getitem__

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(np.ndarray, name):
            _refuse_whole_array(f"x.{name}")
        raise AttributeError(name)


def trace(function: Function) -> str:
    """The expression of `x` that `function` computes."""
    return _symbol(function(cast(Array, Symbol("x")))).text


def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x)), without overflow and without importing SciPy."""
    value: object = x
    if isinstance(value, Symbol):
        return cast(Array, _call("sigmoid", value))
    return np.exp(-np.logaddexp(0.0, -x))


def _refuse_whole_array(what: str) -> NoReturn:
    raise UnusableAnswer(
        f"{what} cannot be traced, since x stands for one number at a time; use arithmetic and np.where"
    )


def _symbol(value: object) -> Symbol:
    if isinstance(value, Symbol):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real):
        found = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
        raise UnusableAnswer(f"it gives {found} where a single number or an expression of x belongs")
    if not math.isfinite(value):
        raise UnusableAnswer(f"its expression holds the number {value}, which is not finite")
    text = repr(float(value))
    return Symbol(text, Binding.SUM if text.startswith("-") else Binding.ATOM)


def _call(name: str, *arguments: object) -> Symbol:
    return Symbol(f"{name}({', '.join(_symbol(argument).text for argument in arguments)})")


def _native(name: str) -> Callable[..., Symbol]:
    return lambda *arguments: _call(name, *arguments)


def _arithmetic(sign: str, binding: Binding) -> Callable[[Symbol, Symbol], Symbol]:
    # The right operand keeps its parentheses at equal binding, so that rounding follows the function's order.
    left = Binding.ATOM if binding is Binding.POWER else binding
    return lambda a, b: Symbol(f"{a.operand(left)} {sign} {b.operand(binding + 1)}", binding)


def _comparison(sign: str) -> Callable[[Symbol, Symbol], Symbol]:
    def compare(a: Symbol, b: Symbol) -> Symbol:
        test = f"{a.text} {sign} {b.text}"
        return Symbol(f"where({test}, 1.0, 0.0)", test=test)

    return compare


def _where(condition: Symbol, then: object, otherwise: object) -> Symbol:
    test = condition.test or f"{condition.text} != 0.0"
    return Symbol(f"where({test}, {_symbol(then).text}, {_symbol(otherwise).text})")


def _clip(x: Symbol, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Symbol:
    for name, bound, open_end in (
        ("max", min if a_min is None else a_min, -math.inf),
        ("min", max if a_max is None else a_max, math.inf),
    ):
        if isinstance(bound, Symbol) or bound not in (None, open_end):
            x = _call(name, x, bound)
    return x


def _logaddexp(a: Symbol, b: Symbol) -> Symbol:
    if "0.0" in (a.text, b.text):
        return _call("softplus", b if a.text == "0.0" else a)
    return cast(Symbol, _call("max", a, b) + _call("softplus", -abs(a - b)))


def _arcsinh(x: Symbol) -> Symbol:
    # Two branches, because x + sqrt(x * x + 1) cancels for negative x.
    root = _call("sqrt", x * x + 1)
    return _where(x < 0, -_call("log", root - x), _call("log", root + x))


def _boxcox(x: Symbol, power: Symbol) -> Symbol:
    return _power_transform(_call("log", x), power)


def _power_transform(logarithm: Symbol, power: Symbol) -> Symbol:
    # As SciPy has it, since x ** power - 1 cancels for a power near 0.
    return logarithm if power.text in ("0.0", "-0.0") else _call("expm1", power * logarithm) / power


def _interp(x: Symbol, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Symbol:
    if period is not None or any(isinstance(each, Symbol) for each in (xp, fp)):
        raise UnusableAnswer("np.interp can be traced only through points that are numbers, with no period")
    places, heights = np.asarray(xp, np.float64), np.asarray(fp, np.float64)
    if places.ndim != 1 or places.shape != heights.shape or not places.size or np.any(np.diff(places) < 0):
        raise UnusableAnswer("np.interp needs ascending points, and one value for each")
    if len(places) > MOST_POINTS:
        raise UnusableAnswer(
            f"np.interp can be traced through {MOST_POINTS} points at most, not {len(places)}; "
            "take fewer, such as np.percentile(values, range(0, 101, 5))"
        )

    def among(segments: list[int]) -> Symbol:
        """By bisection, which nests far less deeply than a chain would."""
        if half := len(segments) // 2:
            return _where(x < places[segments[half]], among(segments[:half]), among(segments[half:]))
        (i,) = segments
        slope = (heights[i + 1] - heights[i]) / (places[i + 1] - places[i])
        return cast(Symbol, (x - places[i]) * slope + heights[i])

    # Only NaN fails every comparison, and it must not pass for a number.
    curve = _where(x == places[-1], heights[-1], x)
    curve = _where(x > places[-1], heights[-1] if right is None else right, curve)
    if segments := np.flatnonzero(np.diff(places)).tolist():  # between equal points the curve jumps
        curve = _where(x < places[-1], among(segments), curve)
    return _where(x < places[0], heights[0] if left is None else left, curve)


_RULES: dict[str, Callable[..., Symbol]] = {
    **{name: _native(name) for name in ("exp", "expm1", "log", "log10", "log1p", "sqrt", "erf")},
    **{name: _native(name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **dict.fromkeys(("absolute", "fabs"), _native("abs")),
    **dict.fromkeys(("minimum", "fmin"), _native("min")),
    **dict.fromkeys(("maximum", "fmax"), _native("max")),
    **dict.fromkeys(("power", "float_power"), _arithmetic("**", Binding.POWER)),
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda a, b: _where(a, _where(b, 1, 0), 0)),
    **dict.fromkeys(("logical_or", "bitwise_or"), lambda a, b: _where(a, 1, _where(b, 1, 0))),
    **dict.fromkeys(("logical_not", "invert"), lambda a: _where(a, 0, 1)),
    "add": _arithmetic("+", Binding.SUM),
    "subtract": _arithmetic("-", Binding.SUM),
    "multiply": _arithmetic("*", Binding.PRODUCT),
    "divide": _arithmetic("/", Binding.PRODUCT),
    "less": _comparison("<"),
    "less_equal": _comparison("<="),
    "greater": _comparison(">"),
    "greater_equal": _comparison(">="),
    "equal": _comparison("=="),
    "not_equal": _comparison("!="),
    "negative": lambda x: Symbol(f"-{x.operand(Binding.ATOM)}", Binding.SUM),
    "positive": lambda x: x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "sign": lambda x: _where(x > 0, 1, _where(x < 0, -1, 0)),
    "heaviside": lambda x, at_zero: _where(x > 0, 1, _where(x < 0, 0, at_zero)),
    "hypot": lambda a, b: _call("sqrt", a * a + b * b),
    "exp2": lambda x: 2**x,
    "log2": lambda x: _call("log", x) / math.log(2),
    "logaddexp": _logaddexp,
    "arctan": _native("atan"),
    "arcsinh": _arcsinh,
    "arctanh": lambda x: _call("log", (1 + x) / (1 - x)) / 2,
    "ndtr": lambda x: (1 + _call("erf", x / math.sqrt(2))) / 2,
    "expit": _native("sigmoid"),
    "log_expit": lambda x: -_call("softplus", -x),
    "logit": lambda x: _call("log", x / (1 - x)),
    "boxcox": _boxcox,
    "boxcox1p": lambda x, power: _power_transform(_call("log1p", x), power),
    "where": _where,
    "zeros_like": lambda x: _symbol(0),
    "ones_like": lambda x: _symbol(1),
}
# These also take what no expression can hold: None, infinity and arrays.
_RULES_WITH_KEYWORDS: dict[str, Callable[..., Symbol]] = {"clip": _clip, "interp": _interp}


def _apply(name: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Symbol:
    if name in _RULES_WITH_KEYWORDS:
        return _RULES_WITH_KEYWORDS[name](*inputs, **options)
    if name not in _RULES:
        known = ", ".join(sorted(_RULES | _RULES_WITH_KEYWORDS))
        raise UnusableAnswer(f"{name} cannot be traced; use arithmetic and {known}")
    if options:
        raise UnusableAnswer(f"{name} cannot be traced with the keyword {', '.join(options)}; leave it out")
    return _RULES[name](*map(_symbol, inputs))
