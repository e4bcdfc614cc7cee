"""What a worker of an executor runs. It keeps the data between tasks, so that each gets it once."""

import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from hybridfit import _core
from hybridfit._data import Run
from hybridfit._structs import Process, Settings, Start, StartId
from hybridfit._study._identity import Fingerprint, code_fingerprint

_CAMPAIGNS_HELD = 4  # pools cannot be told to forget, so the oldest data makes way

Answer = tuple[list[Start], float, Fingerprint]
"""The finished starts, the seconds that they took, and the code that made them."""


@dataclass(frozen=True)
class Batch:
    campaign: str
    process: Process
    settings: Settings
    plugins: "_core.Plugins"
    starts: list[StartId]
    threads: int


class Shipment:
    """A campaign's runs. The tasks that run side by side in one process share a trainer made from them."""

    def __init__(self, runs: list[Run]) -> None:
        self._runs = runs
        self._lock = threading.Lock()
        self._problem: tuple[Process, Settings] | None = None
        self._prepared: tuple[_core.Trainer, Fingerprint]
        self.stopped = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Shipment, (self._runs,)

    def prepare(self, batch: Batch) -> tuple["_core.Trainer", Fingerprint]:
        problem = (batch.process, batch.settings)
        with self._lock:
            if problem != self._problem:
                trainer = _core.Trainer(batch.process, self._runs, batch.settings, batch.plugins)
                self._problem, self._prepared = problem, (trainer, code_fingerprint(batch.plugins))
            return self._prepared

    def check(self, _done: int) -> None:
        if self.stopped:
            raise CancelledError


_held: dict[str, Shipment] = {}


def train(batch: Batch, shipment: Shipment | None) -> Answer | None:
    """None if this worker needs the data."""
    shipment = _held.setdefault(batch.campaign, shipment) if shipment else _held.get(batch.campaign)
    if shipment is None:
        return None
    for campaign in list(_held)[:-_CAMPAIGNS_HELD]:
        _held.pop(campaign, None)
    trainer, code = shipment.prepare(batch)
    finished: list[Start] = []
    began = time.perf_counter()
    trainer.run(batch.starts, batch.threads, finished.append, shipment.check)
    return finished, time.perf_counter() - began, code


def receive(shipment: Shipment) -> Shipment:
    return shipment


def forget(campaign: str) -> None:
    """Stop the campaign's running tasks and free its data."""
    if shipment := _held.pop(campaign, None):
        shipment.stopped = True
