"""The finished starts of a campaign, in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from hybridfit._errors import StudyError
from hybridfit._structs import Start, StartId
from hybridfit._study._identity import Fingerprint, first_change


@dataclass
class Checkpoint:
    """Finished starts. Give it to `resume=` to go on from them."""

    fingerprint: Fingerprint = field(repr=False)
    """Of each thing that decides a start's result."""
    starts: dict[str, dict[StartId, Start]] = field(default_factory=dict, repr=False)
    """By network: a search tries several, and a training has only ""."""

    def __len__(self) -> int:
        return sum(map(len, self.starts.values()))

    def add(self, network: str, start: Start) -> None:
        self.starts.setdefault(network, {})[start.boot, start.start] = start

    def require(self, fingerprint: Fingerprint, place: str) -> None:
        if changed := first_change(self.fingerprint, fingerprint):
            raise StudyError(
                f"Cannot resume {place}: {changed} changed. Only training.starts and "
                "training.threads may differ. Undo the change, or train anew without resuming."
            )


def first_ids(starts: Iterable[Start]) -> list[int]:
    """The id of each start's best model. Ids count the kept models of all starts, from 1."""
    return list(accumulate((len(start.kept) for start in starts), initial=1))[:-1]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. `checkpoint` holds the starts that had finished."""

    def __init__(self, message: str, checkpoint: Checkpoint) -> None:
        super().__init__(message, checkpoint)
        self.checkpoint = checkpoint

    def __str__(self) -> str:
        return str(self.args[0])
