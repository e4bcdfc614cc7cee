"""How every command reports: warnings and one message on standard error, results on standard output."""

import math
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from hybridfit import Result

_INTERRUPTED = 130  # what shells report after Ctrl-C
_MOST_OUTLIERS = 3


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
    parts = result.grades.parts("validation")
    validation = (
        f", {_figure(summary['valid_error'])} on validation {parts}."
        if held_out
        else ". No run was held out."
    )
    click.echo(f"Error in units of sigma: {_figure(summary['train_error'])} on training {parts}{validation}")
    for line in (*_parameters(result), *_initial_values(result), *_outliers(result), *_scores(result)):
        click.echo(line)
    click.echo(result.grades.headline)
    click.echo(f"The results are in {folder}. Open {folder / 'report.html'} to see the fit.")


def _parameters(result: "Result") -> Iterator[str]:
    for name, each in result.model.parameters.items():
        yield (
            f"Parameter {name} = {each.value:.6g}, standard error {_figure(each.standard_error)}, "
            f"95 % interval {each.low:.4g} to {each.high:.4g}: {each.status}"
        )


def _initial_values(result: "Result") -> Iterator[str]:
    """Those that the study asks to fit."""
    estimates = result.record.run_estimates
    for number, state in enumerate(result.model.ensemble.process.states):
        if state.fit and estimates:
            low, high = (f"{end(each.initial[number] for each in estimates):.4g}" for end in (min, max))
            yield f"Estimated initial value of {state.name}: {low}" + f" to {high}" * (high != low)


def _outliers(result: "Result") -> Iterator[str]:
    if len(outliers := result.outliers):
        first = outliers.head(_MOST_OUTLIERS)
        places = [
            f"{output} at {time:.6g} in {run}" if isinstance(time, float) else f"{output} at {time} in {run}"
            for run, time, output in zip(first["run"], first["time"], first["output"], strict=True)
        ]
        more = f", and {len(outliers) - len(first)} more in outliers.csv" * (len(outliers) > len(first))
        yield f"Outliers set aside: {', '.join(places)}{more}."


def _scores(result: "Result") -> Iterator[str]:
    grades, width = result.grades, max(map(len, result.model.outputs))
    if scores := result.record.scores.test:
        aside = sum(score.outliers for score in scores.values())
        yield "On the test runs, in the units of the data" + ", without outliers" * bool(aside) + ":"
        for name, score in scores.items():
            rmse, r2 = _figure(score.clean_rmse), _figure(score.clean_r2, ".3f")
            yield f"  {name:<{width}}  RMSE {rmse:<9} R2 {r2}"
    if grades.held_out and not (grades.stretches and all(map(math.isnan, grades.skill.values()))):
        skills = ", ".join(f"{name} {_figure(skill, '.2f')}" for name, skill in grades.skill.items())
        yield f"Skill on held-out runs, where 0 is the mean curve's and 1 is perfect: {skills}"


def _figure(value: float | None, layout: str = ".3g") -> str:
    return "unknown" if value is None or math.isnan(value) else format(value, layout)
