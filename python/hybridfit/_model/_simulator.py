"""A model that is stepped through time, as a controller or an optimiser needs it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from hybridfit import _core
from hybridfit._errors import DataError, suggestion
from hybridfit._model._ensemble import Ensemble
from hybridfit._notices import warn
from hybridfit._structs import names

if TYPE_CHECKING:
    from hybridfit._model._model import Model

Named = Mapping[str, float]


class Values(dict[str, float]):
    """What a simulator held when it was asked. Writing here would not reach it, so that is refused."""

    __slots__ = ()

    def __missing__(self, name: str) -> NoReturn:
        raise KeyError(f"There is no '{name}' among {', '.join(self)}.{suggestion(str(name), self)}")

    def __setitem__(self, name: str, value: float) -> NoReturn:
        raise TypeError(f"Change '{name}' with the simulator's set_states, set_inputs or set_values.")

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Simulator:
    """Integrates each member of a model and reports their mean. Get one from `Model.simulator`.

    A copy, or one that was pickled, goes on exactly as the original would.
    """

    __slots__ = ("_core", "_diverged", "model")

    def __init__(self, model: "Model", core: "_core.Simulator") -> None:
        self.model = model
        self._core = core
        self._diverged = core.diverged()

    def set_inputs(self, inputs: Named, slopes: Named | None = None) -> None:
        """Hold these inputs from now on, or let them change at their slopes. Others go on as they were."""
        self._core.set_inputs(dict(inputs), None if slopes is None else dict(slopes))

    def set_states(self, states: Named, member: int | None = None) -> None:
        """Change these states in one member, or in all that have not diverged. Others stay as they are."""
        self._core.set_states(dict(states), None if member is None else self._checked(member))
        self._diverged = self._core.diverged()

    def advance_to(self, time: float) -> None:
        if (diverged := self._core.advance_to(time)) != self._diverged:
            self._warn_of(diverged)

    def fire(self, event: str, amount: float) -> None:
        """Apply an event, as a row with this amount in its column would."""
        if (diverged := self._core.fire(event, amount)) != self._diverged:
            self._warn_of(diverged)

    def set_values(self, values: Named) -> None:
        """Go on with other values of some constants and parameters. `model` becomes a copy that has them."""
        core = self._core.set_values(dict(values))
        self.model = type(self.model)(Ensemble(core, self.model.ensemble.reading))

    def observe(
        self, samples: Named | None = None, *, below: Named | None = None, above: Named | None = None
    ) -> list[str]:
        """Correct the states and rates by samples of the present time, and return the outliers' names.

        `below` and `above` hold the limits of samples that lie beyond them. NaN is no sample.
        """
        was_unusual = self.unusual
        outliers = self._core.observe(
            *({} if each is None else dict(each) for each in (samples, below, above))
        )
        if self.unusual and not was_unusual:
            warn([f"By time {self.time:g}, the run behaves like none in training."])
        return outliers

    def derivatives(self, time: float) -> pd.DataFrame:
        """How the states and outputs at `time` depend on the present states, and on each input from now on.

        The simulator stays where it is.
        """
        model, (by_states, by_inputs) = self.model, self._core.derivatives(time)
        rows, columns = pd.Index([*model.states, *model.outputs]), [*model.states, *self.inputs]
        return pd.DataFrame(np.hstack([by_states, by_inputs]), rows, columns)[~rows.duplicated()]

    def drop_uncertainty(self) -> None:
        """Make steps cheaper. From then on there is no `observe`, `bands` or `state_errors`."""
        self._core.drop_uncertainty()

    @property
    def bands(self) -> dict[str, tuple[float, float]]:
        """Where 95 % of each output's samples should fall now."""
        return dict(zip(self.model.outputs, zip(*self._core.bands(), strict=True), strict=True))

    @property
    def state_errors(self) -> Named:
        """The standard deviation of each state's true value."""
        return self._core.state_errors(Values())

    @property
    def parameters(self) -> Named:
        """This run's own values, as far as its samples tell."""
        return Values(
            zip(names(self.model.ensemble.process.parameters), self._core.parameters(), strict=True)
        )

    @property
    def rate_factors(self) -> Named:
        """By how much this run's rates differ from the network's, as far as its samples tell."""
        return self._core.rate_factors(Values())

    @property
    def unusual(self) -> bool:
        """Whether the samples so far show a run like none in training."""
        return self._core.unusual()

    @property
    def time(self) -> float:
        return self._core.time()

    @property
    def states(self) -> Named:
        return self._core.states(Values())

    @property
    def inputs(self) -> Named:
        return self._core.inputs(Values())

    @property
    def outputs(self) -> Named:
        return self._core.outputs(Values())

    @property
    def terms(self) -> Named:
        return self._core.terms(Values())

    @property
    def rates(self) -> Named:
        """The network's outputs."""
        return self._core.rates(Values())

    @property
    def in_domain(self) -> bool:
        """False where the network extrapolates."""
        return self._core.in_domain()

    @property
    def diverged(self) -> list[int]:
        """The members that are left out, counted from 0."""
        return self._core.diverged()

    def member_states(self, member: int) -> dict[str, float]:
        return self._core.member_states(self._checked(member))

    def __repr__(self) -> str:
        return f"<Simulator of {', '.join(self.model.states)} at time {self.time:g}>"

    def __copy__(self) -> "Simulator":
        return Simulator(self.model, self._core.copy())

    def __deepcopy__(self, memo: object) -> "Simulator":
        return self.__copy__()  # a model never changes

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.model, self._core.snapshot())

    def _checked(self, member: int) -> int:
        if member not in range(count := self.model.members):
            raise DataError(f"There is no member {member!r}: the model has {count}, counted from 0.")
        return int(member)

    def _warn_of(self, diverged: list[int]) -> None:
        self._diverged = diverged
        share = f"{len(diverged)} of the {self.model.members} members"
        warn([f"{share} have diverged by time {self.time:g} and are left out."])


def simulator_of(model: "Model", time: float, states: Named, inputs: Named) -> Simulator:
    return Simulator(model, _core.Simulator(model.ensemble.core, time, dict(states), dict(inputs)))


def _restored(model: "Model", snapshot: list[float]) -> Simulator:
    return Simulator(model, _core.Simulator(model.ensemble.core, snapshot))
