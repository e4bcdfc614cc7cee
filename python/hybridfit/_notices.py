"""What the user is told while work goes on: warnings and a progress bar."""

import inspect
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from hybridfit._errors import HybridFitWarning

Progress = Callable[[int], None]


def warn(messages: Iterable[str]) -> None:
    """Warn at the line of the user's code that called into the package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("hybridfit."):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, HybridFitWarning, stacklevel=level)


@contextmanager
def progress_bar(label: str, total: int, wanted: bool | None) -> Iterator[Progress]:
    """Takes the amount done so far. By default it shows only to a person, and only on long work."""
    if wanted is None:
        wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not wanted:
        yield lambda done: None
        return
    from tqdm import tqdm  # slow to import, and most work shows no bar

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # the core reports ten times a second, so no watching thread is needed

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with Bar(desc=label, total=total, delay=0.5, leave=False, miniters=0, bar_format=layout) as bar:

        def show(done: int) -> None:
            bar.update(done - bar.n)

        yield show
