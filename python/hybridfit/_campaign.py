"""Runs the starts that are not yet finished, here or elsewhere, and keeps each as it comes."""

import json
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hybridfit._checkpoint import Checkpoint, Interrupted, Journal, Start
from hybridfit._cluster import Cluster, cluster_on
from hybridfit._errors import StudyError
from hybridfit._files import WriteError
from hybridfit._folder import JOURNAL, clear
from hybridfit._notices import progress_bar, warn
from hybridfit._problem import Problem, start_ids
from hybridfit._result import Result, write_files


class Campaign:
    def __init__(self, fingerprint: dict[str, str], threads: int, progress: bool | None) -> None:
        self.checkpoint = Checkpoint(fingerprint)
        self.journal: Journal | None = None
        self._threads, self._progress = threads, progress
        self._cluster: Cluster | None = None

    def begin(self, out: Path | None, resume: bool | Checkpoint, unfinished: Checkpoint | None) -> None:
        """Take up finished starts, and make sure that the folder can be written before any work is done."""
        fingerprint = self.checkpoint.fingerprint
        self.journal = Journal(out / JOURNAL, fingerprint) if out else None
        if resume is True and self.journal and self.journal.exists():
            self.checkpoint = Journal.read(self.journal.path)
            self.checkpoint.require(fingerprint, str(out))
            return
        earlier = unfinished if resume is True else resume
        if isinstance(earlier, Checkpoint):
            earlier.require(fingerprint, "the training")
            self.checkpoint.starts = {network: dict(starts) for network, starts in earlier.starts.items()}
        elif resume is True and out:
            warn([f"{out} holds no finished starts, so the training begins anew."])
        elif resume:
            raise StudyError("There is nothing to resume. Give resume=True and out=, the results folder.")
        if self.journal:
            clear(self.journal.path.parent)
            self.journal.write(self.checkpoint)

    def save(self, result: Result) -> None:
        if self.journal and self.journal.is_intact():
            write_files(result, self.journal.path.parent)
        elif self.journal:
            result.save(self.journal.path.parent)

    @contextmanager
    def running(self, problem: Problem, executor: Any) -> Iterator[None]:
        """Whatever stops the work inside says how to go on."""
        try:
            with cluster_on(executor, problem.dataset.runs, self._threads) as self._cluster:
                yield
        except KeyboardInterrupt:
            place = f" in {self.journal.path.parent}" if self.journal else ""
            message = f"Interrupted. {len(self.checkpoint)} finished starts are kept{place}."
            interrupt = Interrupted(message, self.checkpoint)
            interrupt.add_note("To go on, repeat the call with resume=True.")
            raise interrupt from None
        except WriteError as error:
            if not self.checkpoint:
                raise
            raise WriteError(f"{error} Once that is mended, resume to keep the finished starts.") from None

    def finish(self, problem: Problem, network: str = "") -> list[Start]:
        """All starts of the problem. `network` tells the problems of a search apart."""
        wanted, budget = start_ids(problem.overview), problem.overview["budget"]
        finished = self.checkpoint.starts.setdefault(network, {})

        def keep(text: str) -> None:
            start = json.loads(text)
            self.checkpoint.add(network, start)
            if self.journal:
                self.journal.append(network, start)

        while missing := [each for each in wanted if each not in finished]:
            with progress_bar(network or "Training", len(missing) * budget, self._progress) as show:
                if not self._cluster:
                    problem.trainer.run(missing, self._threads, keep, show)
                    break
                try:
                    self._cluster.run(problem, missing, keep, show)
                except BrokenExecutor as error:
                    self._cluster = None
                    warn([f"The executor broke down ({error}). The remaining starts run in this process."])
        return [finished[each] for each in wanted]
