"""The C++ core. Its structs cross as the dataclasses of `_structs`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, overload

import numpy as np
from numpy.typing import NDArray

from hybridfit._data import Run
from hybridfit._structs import (
    Assessment,
    Definition,
    Estimate,
    Floats,
    Group,
    Noise,
    OpenNames,
    Outcome,
    Overview,
    Prediction,
    Process,
    Selection,
    Settings,
    Start,
    StartId,
)

variant: str
has_threads: bool

class Plugins(TypedDict, total=False):
    """Guarded plugins under the names that the process uses."""

    interpolators: Mapping[str, Any]
    scalers: Mapping[str, Any]
    activations: Mapping[str, Any]
    clustering: Callable[[Floats, int], tuple[Floats, Floats]]

def evaluate(expression: str, x: Floats) -> tuple[Floats, Floats]:
    """The values and slopes of an expression of x."""

def open_names(process: Process) -> OpenNames:
    """Names that a process leaves to the data."""

def observed_states(process: Process) -> list[str]:
    """The states that the outputs depend on."""

def possible_outputs(process: Process) -> list[str]:
    """What becomes an output if the data has samples of it."""

def simulate(process: Process, runs: Sequence[Run], settings: Settings, plugins: Plugins) -> Prediction:
    """Integrate a process with no network, its parameters at their `start`."""

def check(process: Process, runs: Sequence[Run], settings: Settings, plugins: Plugins) -> Overview: ...
def select_members(starts: Sequence[Start]) -> Selection: ...
def usable_threads() -> int: ...
def struct_fields() -> dict[str, list[str]]:
    """The fields of each struct that crosses."""

class Member:
    """The fitted numbers of one trained model. Only the core looks inside. It pickles."""

    def __init__(self, text: str | bytes) -> None:
        """From JSON of any format version."""

    def to_json(self) -> str: ...
    def has_same_fit(self, other: Member) -> bool: ...

class Model:
    def __init__(self, text: str) -> None: ...
    def to_json(self, reading: str) -> str:
        """The model file. `reading` is its JSON object on how to read new data, which the core only keeps."""

    def reading(self) -> str: ...
    def process(self) -> Process: ...
    def members(self) -> list[Member]: ...
    def parameters(self) -> list[Estimate]: ...
    def noise(self) -> list[Noise]:
        """Of each output. After plain least squares, the constant noise that the bands assume."""

    def groups(self) -> list[Group]: ...
    def for_group(self, labels: Mapping[str, str]) -> Model: ...
    def signals(self) -> list[str]:
        """The inputs, then `der(NAME)` for each slope that the equations use."""

    def has_domain(self) -> bool: ...
    def domain_centres(self) -> tuple[Floats, Floats]:
        """A row of unscaled network inputs for each cluster, and the spread of each input."""

    def predict(
        self,
        runs: Sequence[Run],
        plugins: Plugins,
        threads: int = 0,
        progress: Callable[[int], None] | None = None,
    ) -> Prediction:
        """`progress` gets the number of finished runs about ten times a second."""

    def forecast(
        self,
        runs: Sequence[Run],
        plugins: Plugins,
        threads: int = 0,
        progress: Callable[[int], None] | None = None,
    ) -> Prediction: ...
    def predict_held_out(self, runs: Sequence[Run], plugins: Plugins, threads: int = 0) -> Prediction:
        """Each run by the members that did not train on it. Where there is none, its rows are NaN."""

    def assess(self, runs: Sequence[Run], plugins: Plugins, threads: int = 0) -> Assessment: ...
    def with_members(self, members: Sequence[Member], runs: Sequence[Run], plugins: Plugins) -> Model:
        """The same equations and domain with other members, its bands calibrated on the training runs."""

    def rates(self, network_inputs: Floats) -> Floats:
        """The network's outputs by member, point and rate."""

    def in_domain(self, network_inputs: Floats) -> NDArray[np.bool_]: ...

def evaluate_points(
    model: Model, columns: Sequence[str], values: Mapping[str, Floats], points: int
) -> dict[str, Floats]:
    """Each array holds one value, or one for each point."""

class Graph:
    """Expressions for the exports to print. Each is the index of a node."""

    def variable(self, index: int) -> int: ...
    def parse(self, source: str, names: Mapping[str, int]) -> int: ...
    def node(self, expr: int) -> tuple[str, list[int], float, float, int]:
        """Its operation, operands, scale, offset and variable."""

    def parts(self, roots: Sequence[int]) -> list[int]: ...
    def variables(self, roots: Sequence[int]) -> list[int]: ...
    def derivatives(self, roots: Sequence[int], variable: int) -> list[int]: ...
    def substitute(self, roots: Sequence[int], replacements: Mapping[int, int]) -> list[int]: ...

class GuardedGraph(TypedDict):
    graph: Graph
    variables: dict[str, list[int]]  # by kind; `rates` are the network's own, before they fade
    input_names: list[str]
    balances: list[int]
    outputs: list[int]
    terms: list[int]
    rates: list[int]
    network_inputs: list[int]
    events: list[list[int]]  # the new value of each state
    initial: dict[int, int]  # by state, each after those that it needs
    indicators: list[int]  # they change sign where a solver should stop
    volumes: list[int]
    exponents: list[bool]

class Schedule(TypedDict):
    start: float
    end: float
    states: list[float]  # where `predict` begins; NaN leaves one to [initial]
    samples: list[float]
    curves: list[list[tuple[float, list[float]]]]  # for each input: the start and the cubic of each piece
    firings: list[tuple[float, int, float]]  # time, event and amount
    warnings: list[str]

class RunPrior(TypedDict):
    initial: dict[
        int, tuple[float, float, float | None]
    ]  # by estimated state: typical, variance, only sample
    measuring_outputs: list[int]
    between_runs: list[float]  # the variance of each parameter, and then of each rate's factor
    covariance: list[list[float]]  # of the typical run's states, parameters and factors

def run_prior(model: Model) -> RunPrior: ...
def names_in(source: str) -> list[str]: ...
def guarded_graph(model: Model, open_constants: bool) -> GuardedGraph: ...
def schedule_of(model: Model, runs: Sequence[Run], plugins: Plugins) -> Schedule:
    """Of the first run."""

def with_values(model: Model, values: dict[str, float]) -> Model: ...
def with_goal(model: Model, terms: Sequence[Definition], exact_states: Sequence[int], clock: str) -> Model:
    """A copy that also predicts these terms, and takes the first samples of these states as they are."""

def volume_inputs(model: Model) -> list[int]:
    """The inputs that are volumes, judged by the equations."""

def feeds_into(model: Model, control: tuple[bool, int, float, float], volume: int) -> bool: ...

class Outlook:
    """What a model expects of its last `terms` terms, as controls and the initial values of `states` vary."""

    def __init__(
        self,
        model: Model,
        terms: int,
        run: Run,
        plugins: Plugins,
        controls: Sequence[tuple[bool, int, float, float]],
        states: Sequence[int],
    ) -> None:
        """A control adds to an event's amounts (True) or to an input, by its index, between two times."""

    def watch(self, times: Sequence[float], tolerance: float) -> None: ...
    def evaluate(self, values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The means, deviations, excess and doubts of `Prospects`, each as one column."""

    def differentiate(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The last evaluation again, with a further column for the derivative by each value."""

class Simulator:
    """A reader fills the dictionary that it is given. A step returns the members that have diverged."""

    @overload
    def __init__(
        self, model: Model, time: float, states: dict[str, float], inputs: dict[str, float]
    ) -> None: ...
    @overload
    def __init__(self, model: Model, snapshot: Sequence[float]) -> None: ...
    def copy(self) -> Simulator: ...
    def snapshot(self) -> list[float]: ...
    def set_inputs(self, inputs: dict[str, float], slopes: dict[str, float] | None) -> None: ...
    def set_states(self, states: dict[str, float], member: int | None) -> None: ...
    def advance_to(self, time: float) -> list[int]: ...
    def fire(self, event: str, amount: float) -> list[int]: ...
    def set_values(self, values: dict[str, float]) -> Model: ...
    def observe(
        self, samples: dict[str, float], below: dict[str, float], above: dict[str, float]
    ) -> list[str]:
        """Returns the outputs whose samples were left out."""

    def unusual(self) -> bool: ...
    def drop_uncertainty(self) -> None: ...
    def bands(self) -> tuple[list[float], list[float]]: ...
    def derivatives(self, time: float) -> tuple[Floats, Floats]: ...
    def parameters(self) -> list[float]: ...
    def rate_factors(self, into: dict[str, float]) -> dict[str, float]: ...
    def state_errors(self, into: dict[str, float]) -> dict[str, float]: ...
    def time(self) -> float: ...
    def in_domain(self) -> bool: ...
    def diverged(self) -> list[int]: ...
    def states(self, into: dict[str, float]) -> dict[str, float]: ...
    def inputs(self, into: dict[str, float]) -> dict[str, float]: ...
    def outputs(self, into: dict[str, float]) -> dict[str, float]: ...
    def terms(self, into: dict[str, float]) -> dict[str, float]: ...
    def rates(self, into: dict[str, float]) -> dict[str, float]: ...
    def member_states(self, member: int) -> dict[str, float]: ...

class Trainer:
    def __init__(
        self, process: Process, runs: Sequence[Run], settings: Settings, plugins: Plugins
    ) -> None: ...
    def overview(self) -> Overview: ...
    def run(
        self,
        starts: Sequence[StartId],
        threads: int,
        finished: Callable[[Start], None],
        progress: Callable[[int], None] | None = None,
    ) -> None:
        """Train (boot, start) pairs, counted from 1, with the GIL released.

        `finished` gets each start as it ends.
        `progress` gets the iterations used up, out of the starts' budgets, about ten times a second.
        Both run on the calling thread. If one raises, or on Ctrl-C, the workers stop, starts that had
        finished are still delivered, and the exception passes on.
        """

    def assemble(self, starts: Sequence[Start], threads: int = 0) -> Outcome:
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
