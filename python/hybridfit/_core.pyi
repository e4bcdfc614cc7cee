"""The C++ core. Structures cross the boundary as JSON text, with the field names of its headers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from hybridfit._data import Run

Floats = NDArray[np.float64]

variant: str

class Plugins(TypedDict, total=False):
    """Guarded plugins under the names that the process uses."""

    interpolators: Mapping[str, Any]
    scalers: Mapping[str, Any]
    activations: Mapping[str, Any]
    clustering: Callable[[Floats, int], tuple[Floats, Floats]]

class Prediction(TypedDict):
    """The rows of all runs, one run after another."""

    rows: list[int]  # how many belong to each run
    times: Floats
    columns: dict[str, Floats]  # states, outputs, terms, rates, NAME_lo and NAME_hi
    network_inputs: Floats  # a column for each network input, unscaled
    in_domain: NDArray[np.bool_] | None
    warnings: list[str]

def evaluate(expression: str, x: Floats) -> tuple[Floats, Floats]:
    """The values and slopes of an expression of x."""

def columns(process: str) -> tuple[list[str], list[str]]:
    """Names that a process leaves to the data: those in its equations, and those in its sigmas."""

def simulate(process: str, runs: Sequence[Run], settings: str, plugins: Plugins) -> Prediction:
    """Integrate a process with no network, its parameters at their starts."""

def best_of_each_boot(scores: Sequence[tuple[int, int, float, float]]) -> list[int]:
    """Which of these (boot, start, train_error, valid_error) make the default ensemble."""

def check(process: str, runs: Sequence[Run], settings: str, plugins: Plugins) -> str:
    """JSON of the Overview in training.hpp."""

def usable_threads() -> int: ...

class Model:
    def __init__(self, text: str) -> None: ...
    def to_json(self, reading: str | None = None) -> str:
        """The model file. `reading` replaces the JSON object that says how to read new data."""

    def describe(self) -> str:
        """JSON: process, reading, members (their number), parameters and has_domain."""

    def predict(
        self,
        runs: Sequence[Run],
        plugins: Plugins,
        threads: int = 0,
        progress: Callable[[int], None] | None = None,
    ) -> Prediction:
        """`progress` gets the number of finished runs about ten times a second."""

    def with_members(self, members: Sequence[str], runs: Sequence[Run], plugins: Plugins) -> Model:
        """The same equations and domain with other members, its bands calibrated on the training runs."""

    def rates(self, network_inputs: Floats) -> Floats:
        """The network's outputs by member, point and rate."""

    def in_domain(self, network_inputs: Floats) -> NDArray[np.bool_]: ...

class Trainer:
    def __init__(self, process: str, runs: Sequence[Run], settings: str, plugins: Plugins) -> None: ...
    def overview(self) -> str:
        """JSON of the Overview in training.hpp."""

    def run(
        self,
        starts: Sequence[tuple[int, int]],
        threads: int,
        finished: Callable[[str], None],
        progress: Callable[[int], None] | None = None,
    ) -> None:
        """Train (boot, start) pairs, counted from 1, with the GIL released.

        `finished` gets the JSON of each Start, in which a kept model's member is JSON text of its own.
        `progress` gets the iterations used up, out of the starts' budgets, about ten times a second.
        Both run on the calling thread. If one raises, or on Ctrl-C, the workers stop, starts that had
        finished are still delivered, and the exception passes on.
        """

    def assemble(self, starts: Sequence[tuple[int, int, float, float, str]]) -> tuple[Model, list[str]]:
        """An ensemble with its bands, domain and parameter uncertainties, and what to tell the user."""

class Inspection:
    """A fit to all training runs at random weights, laid open for tests and benchmarks."""

    def __init__(
        self,
        trainer: Trainer,
        seed: int = 0,
        blocks: Sequence[tuple[str, int, str, bool]] = (),
        groups: int = 1,
    ) -> None:
        """Each further block is its quantity, its index, its level and whether it is logarithmic."""

    def linearise(self, shift: Floats | None = None) -> tuple[Floats, Floats]:
        """The residuals and their exact Jacobian."""

    def solve(self, shift: Floats, exact: bool) -> tuple[Floats, Floats, float]:
        """For A = J'J + diag(shift), as training has it: A \\ J'r, the diagonal of its inverse, log det A."""

    def iterate(self) -> float:
        """One Levenberg-Marquardt iteration, to be timed. It returns the cost."""
