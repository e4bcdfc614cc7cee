"""Each learned rate against each network input."""

from collections.abc import Mapping, Sequence

import numpy as np

from hybridfit._errors import DataError
from hybridfit._model._model import Model
from hybridfit._report._fit import PredictedRun
from hybridfit._report._grid import BLUE, GREY, Panel, band, dots, evenly, line, literal, spans_outside
from hybridfit._results._grades import TEST
from hybridfit._structs import Floats

_STEPS = 60
_MARGIN = 0.15  # of an input's range, on each side, to show where the domain ends
_DOTS = 3000  # of one rate, over all inputs


class Slices:
    """Each network input in turn sweeps its range, while the others stay at a typical point."""

    def __init__(
        self, model: Model, predicted: Sequence[PredictedRun] | None, at: Mapping[str, float]
    ) -> None:
        self._model = model
        if predicted is None:
            points, spread = _centres(model)
            self._visited = points[:0]
        else:
            points, spread = _visited(predicted), np.zeros(1)
            self._visited = points[evenly(len(points), min(_DOTS // len(model.network_inputs), 400))]
        self._lows, self._highs = points.min(axis=0) - spread, points.max(axis=0) + spread
        # A point that a run has passed, since the inputs' medians together may be none.
        scales = np.where(self._highs > self._lows, self._highs - self._lows, 1)
        typical = points[np.argmin((((points - np.median(points, axis=0)) / scales) ** 2).sum(axis=1))]
        self.point = dict(zip(model.network_inputs, typical.tolist(), strict=True)) | dict(at)

    def panels(self) -> dict[str, list[Panel]]:
        """For each rate, a panel for each input."""
        model, core = self._model, self._model.ensemble.core
        visited_rates = core.rates(self._visited).mean(axis=0) if len(self._visited) else None
        panels: dict[str, list[Panel]] = {rate: [] for rate in model.rates}
        for column, name in enumerate(model.network_inputs):
            points = np.full((_STEPS, len(self.point)), list(self.point.values()), dtype=float)
            points[:, column] = x = _sweep(self._lows[column], self._highs[column])
            rates = core.rates(points)
            outside = spans_outside(x, core.in_domain(points) if core.has_domain() else None)
            for number, rate in enumerate(model.rates):
                members, traces = rates[:, :, number], []
                if visited_rates is not None:
                    place = self._visited[:, column], visited_rates[:, number]
                    traces.append(dots("along the runs", *place, GREY, size=3, opacity=0.6))
                if len(members) > 1:
                    traces += band("range of the members", x, members.min(axis=0), members.max(axis=0))
                traces.append(line("other inputs held", x, members.mean(axis=0), BLUE))
                title = f"<b>{literal(rate, 30)}</b>"
                panels[rate].append(Panel(title, literal(name, 30), traces, outside=outside))
        for group in panels.values():
            _share_y(group)
        return panels


def _visited(predicted: Sequence[PredictedRun]) -> Floats:
    runs = [each.network_inputs for each in predicted if each.role != TEST]
    # A thinned log must keep its extremes, which give the ranges of the slices.
    rows = [np.union1d(evenly(len(each), 200), [each.argmin(axis=0), each.argmax(axis=0)]) for each in runs]
    points = np.concatenate([inputs[kept] for inputs, kept in zip(runs, rows, strict=True)])
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _centres(model: Model) -> tuple[Floats, Floats]:
    """Without data, the domain's clusters stand for the runs. Also gives each input's spread."""
    if not model.ensemble.core.has_domain():
        raise DataError(
            "The model has no domain to tell the ranges of its inputs. Give it some runs as `data`."
        )
    centres, spreads = model.ensemble.core.domain_centres()
    return centres, spreads / 2


def _sweep(low: float, high: float) -> Floats:
    margin = _MARGIN * (high - low or abs(high) or 1)
    # An input that never changed sign may well have no meaning past zero.
    return np.linspace(max(low - margin, 0) if low >= 0 else low - margin, high + margin, _STEPS)


def _share_y(panels: Sequence[Panel]) -> None:
    """On one scale, an input that does not matter gives a flat line."""
    values = np.concatenate([trace["y"] for panel in panels for trace in panel.traces])
    if len(values := values[np.isfinite(values)]) and (margin := 0.05 * float(np.ptp(values))):
        for panel in panels:
            panel.y_axis["range"] = [float(values.min()) - margin, float(values.max()) + margin]
