"""The model as SBML.

In an ensemble, a state holds the members' mean, and each member adds a gap of its own. So a user sets a state
in one place, as for a single member.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from hybridfit import _core
from hybridfit._errors import ModelError
from hybridfit._export._exported import Exported
from hybridfit._export._printer import Expr, Printer
from hybridfit._export._sbml_document import Document
from hybridfit._files import StrPath, as_path, write_text

_STOP = -(10**9)  # the priority of an event that only makes the solver stop


def write_sbml(
    core: _core.Model, file: StrPath, member: int | None, schedule: "_core.Schedule | None"
) -> None:
    model = Exported(core, open_constants=True)
    members = range(len(model.members))
    if member is not None and member not in members:
        raise ModelError(f"The model has the members 0 to {members[-1]}, and no member {member!r}.")
    writer = _Writer(model, as_path(file).stem, members if member is None else [int(member)], schedule)
    write_text(file, writer.document.text())


def _mean(formulas: Sequence[str]) -> str:
    return formulas[0] if len(formulas) == 1 else f"({' + '.join(formulas)}) / {len(formulas)}"


class _Shared:
    """What all members read: the time, the inputs, the constants and the like, as references."""

    def __init__(self, model: Exported, document: Document, schedule: "_core.Schedule | None") -> None:
        self.model, self.document = model, document
        ids, process = document.ids, model.process
        self.start = schedule["start"] if schedule else process.initial_time or 0.0
        origin = document.parameter(ids.new("t_start"), self.start, constant=True)
        self.t = document.clock(origin)
        self.inputs = [
            self._curve(name, schedule["curves"][i])
            if schedule
            else document.parameter(ids[name], model.stored["typical_inputs"][i], name=name)
            for i, name in enumerate(model.names["inputs"])
        ]
        for name in model.names["inputs"]:
            if not schedule and f"der({name})" in model.names["inputs"]:
                document.set_slope(ids[name], document.ref(ids[f"der({name})"]))
        self.constants = [
            document.parameter(ids[each.name], each.value, name=each.name, constant=True)
            for each in process.constants
        ]
        self.samples = {
            output: document.parameter(
                ids.new(f"{model.names['outputs'][output]}_start"),
                schedule["samples"][output] if schedule else model.typical_output(output),
                constant=True,
            )
            for output in model.sampled_outputs()
        }

    def _curve(self, name: str, pieces: Sequence[tuple[float, Sequence[float]]]) -> str:
        sid = self.document.ids[name]
        if len(pieces) == 1:
            return self.document.parameter(sid, pieces[0][1][0], name=name)
        formulas = []
        for start, cubic in pieces:
            higher = [f"{c!r} * ({self.t} - {start!r})^{n}" for n, c in enumerate(cubic) if n and c]
            formulas += [f"{self.t} < {start!r}", " + ".join([repr(cubic[0]), *higher])]
        return self.document.assigned(sid, f"piecewise({', '.join(formulas[1:])})", name)


class _Event:
    """The parameters that say how much an event gives, and when."""

    def __init__(self, shared: _Shared, index: int) -> None:
        model, document = shared.model, shared.document
        event, inputs = model.process.events[index], model.names["inputs"]
        self.name = event.name
        is_taken = any(event.name in model.names[kind] for kind in ("inputs", "outputs"))
        self.amount = document.ids.new(f"{event.name}_amount") if is_taken else document.ids[event.name]
        self.resets = {self.amount: "0"}
        amount = document.parameter(self.amount, 0, name="" if is_taken else event.name)
        due = document.parameter(document.ids.new(f"{event.name}_time"), shared.start)
        self.trigger = f"{amount} != 0 && {shared.t} > {due}"
        self.volume_input = inputs.index(event.volume) if event.volume in inputs else None
        self.volume = self.volume_before = ""
        if self.volume_input is not None:
            self.volume = document.ids.new(f"{event.name}_volume")
            self.resets[self.volume] = "0"
            given = document.parameter(self.volume, 0)
            self.volume_before = f"piecewise({given}, {given} > 0, {shared.inputs[self.volume_input]})"


class _Member:
    """One member's network, and a printer of its equations."""

    def __init__(self, shared: _Shared, index: int, states: list[str], parameters: list[str]) -> None:
        self.shared, self.index, self.document = shared, index, shared.document
        self.variables = shared.model.spellings(
            {
                "t": lambda _: shared.t,
                "states": states.__getitem__,
                "inputs": shared.inputs.__getitem__,
                "samples": lambda output: shared.samples.get(output, ""),
                "constants": shared.constants.__getitem__,
                "parameters": parameters.__getitem__,
            }
        )
        self.printer = Printer(shared.model.graph, self.document.dialect, self.variables, self._define)
        self._parts = 0

    def assigned(self, name: str, formula: str) -> str:
        return self.document.assigned(self.document.ids.new(f"{name}_m{self.index}"), formula)

    def add_network(self, activation: str, output_activation: str) -> None:
        model = self.shared.model
        numbers, x = model.members[self.index], model.graph.variable(model.x)
        scaled = [
            model.graph.substitute([model.function_of_x(scaler)], {x: given})[0]
            for scaler, given in zip(numbers["scalers"], model.equations["network_inputs"], strict=True)
        ]
        values = [self.assigned(f"scaled{i}", each) for i, each in enumerate(self.printer.formulas(scaled))]
        for depth, (inputs, units, first) in enumerate(model.layers, 1):
            sums = []
            for unit in range(units):
                *weights, bias = numbers["weights"][first + unit : first + (inputs + 1) * units : units]
                sums.append(" + ".join([repr(bias), *map("{!r} * {}".format, weights, values)]))
            if depth < len(model.layers):
                values = [self.assigned(f"unit{depth}_{u}", f"{activation}({s})") for u, s in enumerate(sums)]
        for rate, variable in enumerate(model.equations["variables"]["rates"]):
            offset, scale = numbers["rate_offsets"][rate], numbers["rate_scales"][rate]
            formula = f"{offset!r} + {scale!r} * {output_activation}({sums[rate]})"
            self.variables[variable] = self.assigned(f"{model.names['rates'][rate]}_network", formula)

    def after(self, event: _Event, index: int) -> list[str]:
        """The states after an event."""
        model, amount = self.shared.model, self.document.ref(event.amount)
        self.variables |= model.spellings(
            {"amounts": lambda _: amount, "before": lambda _: event.volume_before}
        )
        # An earlier event may have printed the same part with its own volume.
        printer = Printer(model.graph, self.document.dialect, self.variables, self._define)
        return printer.formulas(model.equations["events"][index])

    def _define(self, formula: str) -> str:
        self._parts += 1
        return self.assigned(f"part{self._parts}", formula)


class _Writer:
    def __init__(
        self, model: Exported, title: str, members: Sequence[int], schedule: "_core.Schedule | None"
    ) -> None:
        self.model, self.alone = model, len(members) == 1
        self.document = Document(title, (name for names in model.names.values() for name in names))
        self.shared = _Shared(model, self.document, schedule)
        self.states = [self.document.ids[name] for name in model.names["states"]]
        self.gaps = [
            [] if self.alone else [self.document.ids.new(f"{state}_gap_m{member}") for member in members]
            for state in self.states
        ]
        self.members = self._add_members(members)
        self._add_networks()
        self._add_results()
        slopes = zip(
            *(each.printer.formulas(model.equations["balances"]) for each in self.members), strict=True
        )
        for state, formulas in enumerate(slopes):
            for sid, formula in self._split(state, formulas, "slope").items():
                self.document.set_slope(sid, formula)
        self._add_initial(schedule["states"] if schedule else [math.nan] * len(self.states))
        events = self._add_events()
        self._add_stops(schedule)
        if schedule:
            self._add_firings(events, schedule)

    def _add_members(self, members: Sequence[int]) -> list[_Member]:
        document, ids = self.document, self.document.ids
        states: list[list[str]] = [[] for _ in members]
        parameters: list[list[str]] = [[] for _ in members]
        for name, sid, gaps in zip(self.model.names["states"], self.states, self.gaps, strict=True):
            mean = document.parameter(sid, name=name)
            for place, member in enumerate(members):
                total = "" if self.alone else f"{mean} + {document.parameter(gaps[place], 0)}"
                states[place].append(document.assigned(ids.new(f"{sid}_m{member}"), total) if total else mean)
        for index, name in enumerate(self.model.names["parameters"]):
            values = [self.model.members[member]["parameters"][index] for member in members]
            mean = document.parameter(ids[name], centre := fmean(values), name=name, constant=True)
            # A ratio keeps each member's sign, and lets 0 switch a term off.
            as_ratio = all(value * centre > 0 for value in values)
            for own, value in zip(parameters, values, strict=True):
                change = f"* {value / centre!r}" if as_ratio else f"+ {value - centre!r}"
                own.append(mean if value == centre else f"({mean} {change})")
        return [_Member(self.shared, *each) for each in zip(members, states, parameters, strict=True)]

    def _add_networks(self) -> None:
        model, functions = self.model, []
        if not model.layers:
            return
        for name in ("activation", "output_activation"):
            printer = Printer(model.graph, self.document.dialect, {model.x: "x"})
            (body,) = printer.formulas([model.function_of_x(model.stored["structure"][name])])
            functions.append(self.document.function(name, f"x, {body}"))
        for member in self.members:
            member.add_network(*functions)

    def _add_results(self) -> None:
        """Rates, terms and outputs, in an order in which each can be written with those before it."""
        names, equations = self.model.names, self.model.equations
        results: dict[str, Expr] = {}
        for kind in ("rates", "terms", "outputs"):
            results = dict(zip(names[kind], equations[kind], strict=True)) | results
        taken = {name for kind in ("states", "inputs", "constants", "parameters") for name in names[kind]}
        for name, expr in sorted(results.items(), key=lambda entry: entry[1]):
            if name in taken:
                continue
            sid, own = self.document.ids[name], []
            for member in self.members:
                (formula,) = member.printer.formulas([expr])
                own.append(formula if self.alone else member.assigned(sid, formula))
                member.printer.remember(expr, self.document.ref(sid) if self.alone else own[-1])
            self.document.assigned(sid, _mean(own), name)

    def _split(self, state: int, formulas: Sequence[str], what: str) -> dict[str, str]:
        """From each member's value for a state, those for the mean and the gaps."""
        sid = self.states[state]
        if self.alone:
            return {sid: formulas[0]}
        own = [
            each.assigned(f"{sid}_{what}", text) for each, text in zip(self.members, formulas, strict=True)
        ]
        mean = self.document.assigned(self.document.ids.new(f"{sid}_{what}"), _mean(own))
        return {sid: mean} | {
            gap: f"{each} - {mean}" for gap, each in zip(self.gaps[state], own, strict=True)
        }

    def _add_initial(self, given: Sequence[float]) -> None:
        for state, sid in enumerate(self.states):
            formulas = self._initial_formulas(state) if math.isnan(given[state]) else [repr(given[state])]
            if len(set(formulas)) == 1:
                self.document.set_start(sid, formulas[0])
                continue
            (_, mean), *gaps = self._split(state, formulas, "initial").items()
            self.document.set_start(sid, mean)
            for gap, formula in gaps:  # where the user sets the state, all members begin there
                self.document.set_start(gap, f"piecewise({formula}, {self.document.ref(sid)} == {mean}, 0)")

    def _initial_formulas(self, state: int) -> list[str]:
        model = self.model
        if state in model.equations["initial"]:
            return [each.printer.formulas([model.equations["initial"][state]])[0] for each in self.members]
        typical = model.stored["typical_states"][state]
        return [repr(model.fitted_initial(each.index).get(state, typical)) for each in self.members]

    def _add_events(self) -> list[_Event]:
        events = [_Event(self.shared, index) for index in range(len(self.model.process.events))]
        unchanged = [self.model.graph.variable(state) for state in range(len(self.states))]
        for index, event in enumerate(events):
            assignments = dict(event.resets)
            after = zip(*(member.after(event, index) for member in self.members), strict=True)
            for state, formulas in enumerate(after):
                if self.model.equations["events"][index][state] != unchanged[state]:
                    assignments |= self._split(state, formulas, f"after_{event.name}")
            self.document.event(f"{event.name}_event", event.trigger, len(events) - index, assignments)
        return events

    def _add_stops(self, schedule: "_core.Schedule | None") -> None:
        """A solver restarts at an event, and so cannot step over a pulse."""
        indicators = [each.printer.formulas(self.model.equations["indicators"]) for each in self.members]
        triggers = [f"{each} {side} 0" for own in indicators for each in own for side in "<>"]
        if schedule:
            times = {time for curve in schedule["curves"] for time in _corners(curve)}
            triggers += [f"{self.shared.t} > {time!r}" for time in sorted(times)]
        if not triggers:
            return
        # COPASI restarts only where an event changes something that it integrates.
        count = self.document.parameter(stops := self.document.ids.new("stops"), 0)
        self.document.set_slope(stops, "0")
        for number, trigger in enumerate(dict.fromkeys(triggers)):
            self.document.event(f"stop{number}", trigger, _STOP, {stops: f"{count} + 1"})

    def _add_firings(self, events: Sequence[_Event], schedule: "_core.Schedule") -> None:
        """Each hands its amount to the study's event, which goes before the next."""
        added: dict[tuple[float, int], float] = {}  # a logged volume shows only the sum of one time's boluses
        for number, (time, index, amount) in enumerate(schedule["firings"]):
            event = events[index]
            assignments = {event.amount: repr(amount)}
            if (volume := event.volume_input) is not None:
                earlier = added.get((time, volume), 0.0)
                assignments[event.volume] = repr(_just_before(schedule["curves"][volume], time) + earlier)
                added[time, volume] = earlier + amount
            self.document.event(f"{event.name}_{number}", f"{self.shared.t} > {time!r}", -number, assignments)


def _just_before(curve: Sequence[tuple[float, Sequence[float]]], time: float) -> float:
    start, cubic = next((piece for piece in reversed(curve) if piece[0] < time), curve[0])
    return sum(coefficient * (time - start) ** power for power, coefficient in enumerate(cubic))


def _corners(curve: Sequence[tuple[float, Sequence[float]]]) -> Iterable[float]:
    """Where a piece begins that is held or straight. A curved one goes on smoothly from the last."""
    return (start for start, cubic in curve[1:] if not any(cubic[2:]))
