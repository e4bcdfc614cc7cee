"""The commands. Each is a few calls into the library."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hybridfit_cli._console import Group, Mistake, show_result, show_table
from hybridfit_cli._options import (
    PATH,
    campaign_options,
    dask_client,
    goal_options,
    group_option,
    in_group,
    new_data_options,
    study_options,
    table_option,
)

if TYPE_CHECKING:
    from hybridfit import Model


def _show_version(ctx: click.Context, _param: click.Parameter, asked: bool) -> None:
    if asked:
        from hybridfit import __version__, _core

        remark = "" if _core.has_threads else ", built without threads"
        click.echo(f"hybridfit {__version__} ({_core.variant}){remark}")
        ctx.exit()


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and the instruction set in use.",
)
def cli() -> None:
    """Fit hybrid process models: your mass balances, with a small neural network for the unknown rates.

    Start with `hybridfit demo`.
    """


@cli.command()
def demo() -> None:
    """Write an example into ./demo and train it."""
    from hybridfit import Study
    from hybridfit._examples import EXAMPLES, write_example

    folder = Path("demo")
    study, out = write_example(next(iter(EXAMPLES)), folder), folder / "results"
    click.echo(f"Wrote {study} and its simulated data.")
    show_result(Study.load(study).train(out=out), out)
    click.echo(f"Next: hybridfit predict {out / 'model.json'} {folder / 'new_runs.csv'}")
    files = f"{folder / 'run.csv'} {folder / 'goal.toml'} --out {folder / 'recipe.csv'}"
    click.echo(f"Then: hybridfit optimize {out} {files}")


@cli.command()
@click.argument("name")
@click.argument("folder", type=PATH)
def example(name: str, folder: Path) -> None:
    """Write a ready study with simulated data.

    NAME is microbial (a fed-batch) or mammalian (a cell culture with boluses and samples).
    """
    from hybridfit._examples import write_example

    study = write_example(name, folder)
    click.echo(f"Wrote {study}, runs.csv, new_runs.csv, and for a recipe goal.toml and run.csv.")
    click.echo(f"Next: hybridfit train {study} --out {folder / 'results'}")


@cli.command()
@study_options
def check(study: Path, overrides: dict[str, Any]) -> None:
    """Show what was understood of a study and its data."""
    from hybridfit import Study

    click.echo(Study.load(study, overrides).check())


@cli.command()
@campaign_options
def train(study: Path, overrides: dict[str, Any], out: Path, resume: bool, scheduler: str | None) -> None:
    """Train a study and write the model and its report."""
    from hybridfit import Study

    loaded = Study.load(study, overrides)
    with dask_client(scheduler) as client:
        show_result(loaded.train(out=out, resume=resume, executor=client), out)


@cli.command()
@campaign_options
def search(study: Path, overrides: dict[str, Any], out: Path, resume: bool, scheduler: str | None) -> None:
    """Find the size of the network, then train."""
    from hybridfit import Study

    loaded = Study.load(study, overrides)
    with dask_client(scheduler) as client:
        show_result(loaded.search(out=out, resume=resume, executor=client), out)


@cli.command()
@new_data_options
def predict(model: Path, data: tuple[Path, ...], out: Path | None, **options: Any) -> None:
    """Predict new runs, as a CSV table."""
    show_table(_model_for(model, data, options["run_table"], out).predict(data, **options), out)


@cli.command()
@new_data_options
def forecast(model: Path, data: tuple[Path, ...], out: Path | None, **options: Any) -> None:
    """Predict the rest of running batches from their samples so far."""
    show_table(_model_for(model, data, options["run_table"], out).forecast(data, **options), out)


@cli.command()
@goal_options
def optimize(model: Path, run: Path, goal: Path, out: Path | None, **files: Any) -> None:
    """Find the best recipe for a goal, as a CSV table with a page beside it.

    RUN is a data file of one run. It gives the duration and all that is not varied.
    """
    from hybridfit import load
    from hybridfit._recipes._goal import read_goal
    from hybridfit._recipes._sheet import for_csv

    # A device or a pipe has no place beside it.
    page = out.with_suffix(".html") if out and (out.is_file() or not out.exists()) else None
    if out and page == out:
        raise Mistake(f"The recipe is CSV, and {out} would be its page. Give a name ending in .csv.")
    _protect_goal(model, [run, goal, files["run_table"] or "", *(files["training"] or ())], [out, page])
    loaded = load(model)
    recipe = loaded.optimize(run, **files, **read_goal(goal))
    show_table(for_csv(recipe.recipe, loaded.ensemble.reading.data), out)
    click.echo(recipe, err=page is None)
    if page:
        recipe.report(page)
        click.echo(f"\nThe recipe is in {out}. Open {page} to see it against the training runs.")


@cli.command()
@goal_options
@click.option("--count", type=int, default=4, show_default=True, help="The number of runs.")
def suggest(model: Path, run: Path, goal: Path, out: Path | None, count: int, **files: Any) -> None:
    """Choose the runs that are most worth doing next, as a CSV table.

    RUN and GOAL are those of optimize.
    """
    from hybridfit import load
    from hybridfit._recipes._goal import read_goal
    from hybridfit._recipes._sheet import for_csv

    _protect_goal(model, [run, goal, files["run_table"] or "", *(files["training"] or ())], [out])
    loaded = load(model)
    runs = loaded.suggest(run, count, **files, **read_goal(goal))
    show_table(for_csv(runs, loaded.ensemble.reading.data), out)


@cli.command()
@study_options
@table_option
def simulate(study: Path, overrides: dict[str, Any], out: Path | None) -> None:
    """Simulate a study with no network, as a CSV table."""
    from hybridfit import Study

    loaded = Study.load(study, overrides)
    data = loaded.to_dict()["data"]
    named = [data.get(key, ()) for key in ("files", "test_files", "run_table")] + [
        *data.get("runs", {}).values()
    ]
    patterns = [name for each in named for name in ([each] if isinstance(each, str) else each)]
    _protect([study, *_matches(patterns, study.parent)], out)
    show_table(loaded.simulate(), out)


@cli.command()
@click.argument("folder", type=PATH)
@click.argument("ids", metavar="ID...", type=int, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, metavar="MODEL", help="The model file to write.")
def select(folder: Path, ids: tuple[int, ...], out: Path) -> None:
    """Make a model or an ensemble from rows of models.csv."""
    from hybridfit import load_result
    from hybridfit._results._folder import FILES

    _protect([folder / name for name in FILES], out)
    model = load_result(folder).select(ids)
    model.save(out)
    click.echo(f"Wrote {out}, with {model.members} member{'s' * (model.members != 1)}.", err=True)


@cli.command()
@click.argument("model", type=PATH)
@click.option("--fmu", type=PATH, metavar="FILE", help="Write an FMI 2.0 FMU.")
@click.option("--no-bands", is_flag=True, help="For an FMU: leave out the bands, which makes it quicker.")
@click.option("--c", type=PATH, metavar="NAME.c", help="Write C99, as NAME.c and NAME.h.")
@click.option("--sbml", type=PATH, metavar="FILE", help="Write SBML Level 3.")
@click.option("--member", type=int, metavar="K", help="For SBML: this member, counted from 0, not the mean.")
@click.option(
    "--run", type=PATH, metavar="FILE", help="For SBML: a run whose start, inputs and events go in."
)
@click.option("--run-table", type=PATH, metavar="FILE", help="The constants of that run.")
@group_option
def export(
    model: Path,
    fmu: Path | None,
    c: Path | None,
    sbml: Path | None,
    no_bands: bool,
    groups: tuple[str, ...],
    **for_sbml: Any,
) -> None:
    """Write a model for other programs: as an FMU, as C or as SBML."""
    from hybridfit import load

    targets = [each for each in (c, c and c.parent / f"{c.stem}.h", sbml, fmu) if each]
    if not targets:
        raise Mistake("Say what to write: give --fmu, --c or --sbml.")
    if not sbml and any(each is not None for each in for_sbml.values()):
        raise Mistake(
            "--member, --run and --run-table go with --sbml. C and FMUs hold all members and no run."
        )
    if len({each.resolve() for each in targets}) < len(targets):
        raise Mistake("Each export needs a file of its own.")
    data = _matches([for_sbml["run"] or "", for_sbml["run_table"] or ""], Path())
    for target in targets:
        _protect([model, model / "model.json", *data], target)
    loaded = in_group(load(model), groups)
    if c:
        loaded.export_c(c)
    if sbml:
        loaded.export_sbml(sbml, **for_sbml)
    if fmu:
        loaded.export_fmu(fmu, bands=not no_bands)
    click.echo(f"Wrote {' and '.join(map(str, targets))}.", err=True)


@cli.command()
def plugins() -> None:
    """List each plugin with its kind and package."""
    from hybridfit.plugins import default_registry

    registry = default_registry()
    rows = [("name", "kind", "package"), *registry.listing()]
    width = max(len(name) for name, _, _ in rows)
    for name, kind, package in rows:
        click.echo(f"{name:<{width}}  {kind:<12}  {package}")
    for problem in registry.problems:
        click.echo(f"Warning: {problem}", err=True)


def _model_for(model: Path, data: tuple[Path, ...], run_table: Path | None, out: Path | None) -> "Model":
    """Loads the model, unless `out` would overwrite it or the data."""
    from hybridfit import load

    _protect([model, model / "model.json", *_matches([*data, run_table or ""], Path())], out)
    return load(model)


def _matches(patterns: Iterable[str | Path], folder: Path) -> list[Path]:
    """Each as a name, and as a glob."""
    return [
        folder / name
        for pattern in map(str, patterns)
        for name in (pattern, *glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207  (it may be absolute)
    ]


def _protect_goal(model: Path, inputs: Iterable[str | Path], outs: Iterable[Path | None]) -> None:
    """The model's results folder is read too, and the page of `--out report.csv` is its report."""
    from hybridfit._results._folder import FILES

    folder = [path for name in FILES for each in (model, model.parent) if os.path.isfile(path := each / name)]  # noqa: PTH113
    for out in outs:
        _protect([model, *folder, *_matches(inputs, Path())], out)


def _protect(sources: Iterable[Path], out: Path | None) -> None:
    for source in sources:
        if out is not None and out.resolve() == source.resolve():
            raise Mistake(f"{out} would overwrite a file that this command reads. Give another name.")
