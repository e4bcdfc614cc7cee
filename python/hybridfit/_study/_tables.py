"""The tables of a study file. Only keys and types are checked here; meanings and defaults are the core's."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, model_validator

from hybridfit._data import DataSettings
from hybridfit._schema import Table
from hybridfit.plugins import ClusteringSettings
from hybridfit.plugins._options import PluginName


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _as_text(value: object) -> object:
    if isinstance(value, Real) and not isinstance(value, bool):
        return repr(float(value))
    if not isinstance(value, str):
        raise ValueError("should be a number or an expression in quotes")
    if not value.strip():
        raise ValueError("should not be empty")
    return value


Number = Annotated[float, BeforeValidator(_not_a_flag)]
Count = Annotated[int, Field(gt=-(2**31), lt=2**31), BeforeValidator(_not_a_flag)]
Expression = Annotated[str, BeforeValidator(_as_text)]
Column = Annotated[str, Field(min_length=1)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | Mapping) else value)
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Entry(Table):
    """A table that may be written as just the value of its main key."""

    main_key: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: object) -> object:
        return value if isinstance(value, Mapping) else {cls.main_key: value}


class Input(Entry):
    main_key = "interpolation"
    interpolation: PluginName = "Linear"
    missing: Number | None = None
    hold: bool = False

    @model_validator(mode="before")
    @classmethod
    def _plugin_alone(cls, value: object) -> object:
        """In `V = "Smooth"` too, the name may be a table."""
        if not (isinstance(value, Mapping) and "name" in value):
            return value
        if value.keys() & cls.model_fields.keys():
            raise ValueError(
                "the input's own keys stand apart from its plugin's, "
                'as in { interpolation = { name = "Smooth", lam = 0.3 }, hold = true }'
            )
        return {cls.main_key: value}


class Parameter(Entry):
    main_key = "start"
    start: Number
    min: Number | None = None
    max: Number | None = None
    per: Column | None = None


class State(Entry):
    main_key = "rate"
    rate: Expression
    nonnegative: bool | None = None


class Initial(Entry):
    main_key = "start"
    start: Expression | None = None
    fit: bool | None = None


class Output(Entry):
    main_key = "value"
    value: (
        Annotated[str | Literal[False], BeforeValidator(lambda v: v if v is False else _as_text(v))] | None
    ) = None
    """`X = false` says that X is no output."""
    sigma: Expression | None = None
    limit: Number | None = None
    interpolation: PluginName = "Linear"


class Network(Table):
    inputs: Annotated[list[Expression], OneOrMore]
    outputs: Annotated[list[str], Field(min_length=1), OneOrMore]
    hidden_layers: Count | None = None
    hidden_units: Count | None = None
    activation: PluginName = "Tanh"
    output_activation: PluginName = "Lin"
    scaler: Annotated[list[PluginName], OneOrMore] = Field(default=["ZScore"])
    per: Column | None = None


class Event(Table):
    updates: dict[str, Expression]
    volume: str | None = None
    feed: dict[str, Expression] = Field(default={})
    keep: Annotated[list[str], OneOrMore] = Field(default=[])
    optional: bool = False
    repeated: Literal["once", "each"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_updates(cls, table: object) -> object:
        """Without a bolus's volume every key is a state, even one called `volume` or `feed`."""
        if not isinstance(table, Mapping):
            return table
        volume = table.get("volume")
        is_bolus = (isinstance(volume, str) and volume.isidentifier()) or any(
            isinstance(value, Mapping | list) for value in table.values()
        )
        own = {key: table[key] for key in ("volume", "feed", "keep") if is_bolus and key in table}
        if isinstance(table.get("optional"), bool):
            own["optional"] = table["optional"]
        if table.get("repeated") in ("once", "each"):
            own["repeated"] = table["repeated"]
        return {**own, "updates": {key: value for key, value in table.items() if key not in own}}


class Training(Table):
    learning: Annotated[Literal["sensitivity", "differential"], AnyCase] | None = None
    auto_transition: bool | None = None
    error_evaluation: Annotated[Literal["original", "interpolated"], AnyCase] | None = None
    integrator: Annotated[Literal["auto", "automatic", "rk4", "implicit"], AnyCase] | None = None
    dt: Number | None = None
    boots: Count | None = None
    ratio: Number | None = None
    starts: Count | None = None
    steps: Count | None = None
    iterations: Count | None = None
    patience: Count | None = None
    best_models: Count | None = None
    threads: Annotated[Count, Field(ge=0)] = 0
    seed: Annotated[int, Field(ge=0, lt=2**64), BeforeValidator(_not_a_flag)] | None = None
    noise: Annotated[Literal["learned", "plain"], AnyCase] | None = None
    strategy: dict[str, Number] | None = None


class StudyTables(Table):
    data: DataSettings = Field(default_factory=DataSettings)
    inputs: dict[str, Input] = Field(default={})
    constants: dict[str, Number] = Field(default={})
    parameters: dict[str, Parameter] = Field(default={})
    network: Network | None = None
    terms: dict[str, Expression] = Field(default={})
    states: dict[str, State] = Field(default={})
    initial: dict[str, Initial] = Field(default={})
    outputs: dict[str, Output] = Field(default={})
    events: dict[str, Event] = Field(default={})
    training: Training = Field(default_factory=Training)
    clustering: ClusteringSettings = Field(default_factory=ClusteringSettings)

    @property
    def optional_events(self) -> tuple[str, ...]:
        return tuple(name for name, event in self.events.items() if event.optional)

    @property
    def limits(self) -> dict[str, float]:
        return {name: output.limit for name, output in self.outputs.items() if output.limit is not None}


def as_plain(tables: StudyTables) -> dict[str, Any]:
    """The settings that were given, laid out as in a study file."""
    plain = tables.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for event in plain.get("events", {}).values():
        event.update(event.pop("updates"))
    return plain
