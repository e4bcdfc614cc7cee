"""Runs the starts that are not yet finished, here or elsewhere, and keeps each as it comes."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hybridfit import _core
from hybridfit._errors import StudyError
from hybridfit._files import WriteError, move_aside
from hybridfit._notices import progress_bar, warn
from hybridfit._results._checkpoint import Checkpoint, Interrupted
from hybridfit._results._folder import FILES, JOURNAL, clear, locked
from hybridfit._results._journal import Journal, read_journal
from hybridfit._results._record_file import own_record
from hybridfit._results._result import Result, write_files, write_folder
from hybridfit._structs import Start
from hybridfit._study._identity import Fingerprint
from hybridfit._training._problem import Problem

if TYPE_CHECKING:
    from hybridfit._training._cluster import Cluster


class Campaign:
    def __init__(self, fingerprint: Fingerprint, threads: int, progress: bool | None) -> None:
        self.checkpoint = Checkpoint(fingerprint)
        self.journal: Journal | None = None
        self._threads, self._progress = threads, progress
        self._cluster: Cluster | None = None

    def begin(self, out: Path | None, resume: bool | Checkpoint, unfinished: Checkpoint | None) -> None:
        """Take up finished starts, and make sure that the folder can be written before any work is done."""
        if not (_core.has_threads or self._threads == 1 or self._cluster):
            warn(["This hybridfit was built with HYBRIDFIT_OPENMP=OFF, so it trains without threads."])
        fingerprint = self.checkpoint.fingerprint
        self.journal = Journal(out / JOURNAL, fingerprint) if out else None
        if resume is True and self.journal and self.journal.exists():
            self.checkpoint = read_journal(self.journal.path)
            self.checkpoint.require(fingerprint, str(out))
            # Its checksums cover its own header, from which this machine's may differ in the last bits.
            self.journal = Journal(self.journal.path, self.checkpoint.fingerprint)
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

    def more_starts_than(self, problem: Problem) -> int | None:
        """Those of each boot in the finished result that is being resumed, if the problem asks for fewer."""
        if not self.journal or not (found := own_record(self.journal.path.parent, self.checkpoint)):
            return None
        if found.record.study.get("training", {}).get("starts") == problem.settings.starts:
            return None  # after a search, the default may be that of another network
        earlier, asked = (each.settings.starts or 0 for each in (found.record.overview, problem.overview))
        if earlier <= asked:
            return None
        warn([f"The result already has {earlier} starts for each boot, not {asked}. All of them are kept."])
        return earlier

    def save(self, result: Result) -> None:
        if not self.journal:
            return
        folder = self.journal.path.parent
        if not self.journal.is_intact():
            write_folder(result, folder)
            return
        found = own_record(folder, self.checkpoint)
        if not (found and found.has_its_model()):  # only the result that this one extends may go
            move_aside(folder, [name for name in FILES if name != JOURNAL])
        write_files(result, folder)

    @contextmanager
    def running(self, problem: Problem, executor: Any, out: Path | None) -> Iterator[None]:
        """Holds the folder and the executor. Whatever stops the work inside says how to go on."""
        try:
            with ExitStack() as held:
                if executor is not None:
                    from hybridfit._training._cluster import cluster_on

                    self._cluster = held.enter_context(
                        cluster_on(executor, problem.dataset.runs, self._threads)
                    )
                if out:
                    held.enter_context(locked(out))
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
        wanted, budget = problem.overview.start_ids(), problem.overview.budget
        finished = self.checkpoint.starts.setdefault(network, {})

        def keep(start: Start) -> None:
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
