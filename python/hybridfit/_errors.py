"""The mistakes that users can make, each with a message that says what to change."""

from collections.abc import Iterable
from difflib import get_close_matches


class HybridFitError(Exception):
    """The base of every error that a change to the study, the data or the call can mend."""


class StudyError(HybridFitError):
    """A setting or an equation is wrong."""


class DataError(HybridFitError):
    """The data cannot be read, or does not fit the study."""


class PluginError(HybridFitError):
    """A plugin is missing, broken or gave an unusable answer."""


class ModelError(HybridFitError):
    """A model file or a results folder is damaged, missing or too new."""


class TrainingError(HybridFitError):
    """No start or simulation gave a finite result."""


class LimitError(HybridFitError):
    """The request is past one of the documented limits."""


class HybridFitWarning(UserWarning):
    """Something that the user should know about a result."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a leading space, or nothing."""
    spellings = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), spellings, n=1)
    return f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
