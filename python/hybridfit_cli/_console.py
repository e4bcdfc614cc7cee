"""How every command reports: warnings and one message on standard error, results on standard output."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from hybridfit import Result

_INTERRUPTED = 130  # what shells report after Ctrl-C


class Mistake(click.ClickException):
    exit_code = 2


class Command(click.Command):
    """Shows a user's mistake as one message. Click itself ends quietly on a closed pipe."""

    def invoke(self, ctx: click.Context) -> Any:
        from hybridfit import HybridFitError, HybridFitWarning, Interrupted

        with warnings.catch_warnings():
            warnings.simplefilter("always", HybridFitWarning)
            warnings.showwarning = lambda message, *_: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except HybridFitError as error:
                raise Mistake(str(error)) from None
            except Interrupted as interrupt:
                hint = " To go on, repeat the command with --resume." if "resume" in ctx.params else ""
                click.echo(f"{interrupt}{hint}", err=True)
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
        ctx.exit(_INTERRUPTED)


class Group(click.Group):
    command_class = Command


def show_table(table: "pd.DataFrame", out: Path | None) -> None:
    from hybridfit._csv import save_csv, write_csv
    from hybridfit._files import writing

    if out is not None:
        save_csv(table, out)
        return
    with writing(Path("standard output")):
        write_csv(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def show_result(result: "Result", folder: Path) -> None:
    summary = result.summary
    held_out = summary["holds_out_runs"]
    if (search := result.search) is not None:
        shown = search if held_out else search.drop(columns=["valid_error", "standard_error"])
        click.echo(shown.to_string(index=False, float_format=_figure) + "\n")
    click.echo(
        f"Boots: {len(summary['boots'])}, starts: {len(result.starts)}, iterations: {result.iterations}"
    )
    click.echo(
        "Why the starts ended: " + ", ".join(f"{why} ({count})" for why, count in summary["stopped"].items())
    )
    if chosen := [each["subject"] for each in summary["decisions"] if each["topic"] == "setting"]:
        click.echo(
            "Chosen for this study: " + ", ".join(f"{key} = {summary['settings'][key]}" for key in chosen)
        )
    for decision in summary["decisions"]:
        if decision["topic"] != "setting":
            click.echo(decision["text"])
    validation = (
        f", {_figure(summary['valid_error'])} on validation runs." if held_out else ". No run was held out."
    )
    click.echo(f"Error in units of sigma: {_figure(summary['train_error'])} on training runs{validation}")
    for name, value in summary["parameters"].items():
        click.echo(
            f"Parameter {name} = {value:.6g}, standard error {_figure(summary['standard_errors'][name])}"
        )
    if result.test:
        click.echo("On the test runs, in the units of the data:")
    width = max(map(len, result.test), default=0)
    for name, score in result.test.items():
        click.echo(f"  {name:<{width}}  RMSE {_figure(score['rmse']):<9} R2 {_figure(score['r2'], '.3f')}")
    click.echo(f"The results are in {folder}. Open {folder / 'report.html'} to see the fit.")


def _figure(value: float | None, layout: str = ".3g") -> str:
    return "unknown" if value is None else format(value, layout)
