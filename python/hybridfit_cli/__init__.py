"""The `hybridfit` command. Each command imports the library itself, so that `--help` stays quick."""

import gc
import io
import sys

from hybridfit_cli._commands import cli
from hybridfit_cli._console import Mistake


def main() -> None:
    # Imports make many objects and no garbage, and searching them, again at exit, is much of a short command.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the console's code page may lack a name's letters
    try:
        cli(prog_name="hybridfit")
    except ImportError as error:
        if error.name != "hybridfit._core":
            raise
        Mistake(str(error)).show()
        sys.exit(Mistake.exit_code)
    finally:
        gc.freeze()
