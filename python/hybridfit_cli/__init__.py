"""The `hybridfit` command. Each command imports the library itself, so that `--help` stays quick."""

from hybridfit_cli._commands import cli


def main() -> None:
    cli(prog_name="hybridfit")
