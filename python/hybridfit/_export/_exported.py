"""What every export is made from: the equations as the core runs them, and the members' numbers."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from hybridfit import _core
from hybridfit._export._printer import Expr
from hybridfit._structs import names

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Layer(NamedTuple):
    inputs: int
    units: int
    first_weight: int


class Exported:
    def __init__(self, core: _core.Model, *, open_constants: bool) -> None:
        """With `open_constants`, the study's constants are variables. Otherwise they are folded in."""
        self.core, self.process = core, core.process()
        self.equations = _core.guarded_graph(core, open_constants)
        self.graph = self.equations["graph"]
        self.stored: dict[str, Any] = json.loads(core.to_json("{}"))
        self.members: list[dict[str, Any]] = self.stored["members"]
        self.scales: list[dict[str, Any]] = self.stored["structure"]["scales"]
        self.names: dict[str, Sequence[str]] = {
            "states": names(self.process.states),
            "inputs": self.equations["input_names"],
            "outputs": names(self.process.outputs),
            "terms": names(self.process.terms),
            "rates": self.process.network.outputs,
            "events": names(self.process.events),
            "parameters": names(self.process.parameters),
            "constants": names(self.process.constants),
        }
        self.layers: list[Layer] = []
        first = 0
        for inputs, units in pairwise(self.stored["structure"]["layer_sizes"]):
            self.layers.append(Layer(inputs, units, first))
            first += (inputs + 1) * units
        self.x = 1 + max(max(each, default=0) for each in self.equations["variables"].values())
        """The variable of scalers and activations."""

    def function_of_x(self, source: str) -> Expr:
        return self.graph.parse(source, {"x": self.graph.variable(self.x)})

    def uses_network(self, roots: Sequence[Expr]) -> bool:
        return not set(self.graph.variables(roots)).isdisjoint(self.equations["variables"]["rates"])

    def spellings(self, by_kind: Mapping[str, Callable[[int], str]]) -> dict[int, str]:
        """For a printer: each variable, spelt from its place among those of its kind."""
        return {
            variable: spell(place)
            for kind, spell in by_kind.items()
            for place, variable in enumerate(self.equations["variables"][kind])
        }

    def fitted_initial(self, member: int) -> dict[int, float]:
        """By state with `fit`: its value in a run with no first sample."""
        fitted = [place for place, state in enumerate(self.process.states) if state.fit]
        return dict(zip(fitted, self.members[member]["initial"], strict=True))

    def sampled_outputs(self) -> list[int]:
        """The outputs whose first samples `[initial]` reads."""
        used = self.graph.variables(list(self.equations["initial"].values()))
        return [place for place, each in enumerate(self.equations["variables"]["samples"]) if each in used]

    def typical_output(self, output: int) -> float:
        """At the typical start of a training run."""
        names, stored = self.names, self.stored
        simulator = _core.Simulator(
            self.core,
            self.process.initial_time or 0,
            dict(zip(names["states"], stored["typical_states"], strict=True)),
            dict(zip(names["inputs"], stored["typical_inputs"], strict=True)),
        )
        return simulator.outputs({})[names["outputs"][output]]


def printable(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return _NOT_IN_XML.sub("\ufffd", text)
