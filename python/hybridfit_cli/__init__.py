"""The `hybridfit` command. Each command imports the library itself, so that `--help` stays quick."""

import gc

from hybridfit_cli._commands import cli


def main() -> None:
    # Imports make many objects and no garbage, and searching them, again at exit, is much of a short command.
    gc.set_threshold(200_000)
    try:
        cli(prog_name="hybridfit")
    finally:
        gc.freeze()
