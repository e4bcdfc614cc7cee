"""Arguments and options that several commands share."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hybridfit_cli._console import Mistake

if TYPE_CHECKING:
    from hybridfit import Model

PATH = click.Path(path_type=Path, readable=False)  # the library says what is wrong with a path


def _parse_overrides(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    overrides = {}
    for entry in given:
        key, equals, text = (part.strip() for part in entry.partition("="))
        if not key or not equals:
            raise Mistake(f"--set takes KEY=VALUE, as in training.boots=3, not '{entry}'.")
        overrides[key] = _parse_value(text)
    return overrides


def _parse_value(text: str) -> Any:
    """Shells strip quotation marks, so words that are not TOML are text, in a simple list too."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        if text.startswith("[") and text.endswith("]") and not set("[(") & set(text[1:]):
            return [_parse_value(word.strip()) for word in text[1:-1].split(",")]
        return text


def study_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_parse_overrides,
        help="Replace a setting, as in training.boots=3. May be repeated.",
    )(command)
    return click.argument("study", type=PATH)(command)


def campaign_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--scheduler", metavar="ADDRESS", help="Run the starts on this Dask scheduler."),
        click.option("--resume", is_flag=True, help="Keep the finished starts in the folder and go on."),
        click.option(
            "--out",
            type=PATH,
            default="results",
            show_default=True,
            metavar="FOLDER",
            help="Where the results go.",
        ),
    ):
        command = option(command)
    return study_options(command)


def _refuse_workbook(_ctx: click.Context, _param: click.Parameter, out: Path | None) -> Path | None:
    if out and out.suffix.lower() in (".xlsx", ".xls"):
        raise Mistake(
            f"The table is CSV, which a spreadsheet cannot open as {out}. Give a name ending in .csv."
        )
    return out


table_option = click.option(
    "--out", type=PATH, metavar="FILE", callback=_refuse_workbook, help="Write here, not to standard output."
)
_run_table_option = click.option(
    "--run-table", type=PATH, metavar="FILE", help="A row for each run, with its constants."
)


def goal_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--training",
            type=PATH,
            multiple=True,
            metavar="FILE",
            callback=lambda _ctx, _param, files: files or None,
            help="The training runs, if MODEL is not in its results folder. May be repeated.",
        ),
        _run_table_option,
        table_option,
        *(click.argument(name, type=PATH) for name in ("goal", "run", "model")),
    ):
        command = option(command)
    return command


group_option = click.option(
    "--group",
    "groups",
    multiple=True,
    metavar="[COLUMN=]LABEL",
    help="The clone or other group to take, in place of the typical one. May be repeated.",
)


def in_group(model: "Model", groups: tuple[str, ...]) -> "Model":
    for group in groups:
        column, equals, label = group.partition("=")
        is_named = equals and column in model.ensemble.process.group_columns
        model = model.for_group({column: label} if is_named else group)
    return model


def new_data_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--threads", type=click.IntRange(min=0), default=0, help="By default, all cores."),
        _run_table_option,
        table_option,
        click.argument("data", type=PATH, nargs=-1, required=True),
        click.argument("model", type=PATH),
    ):
        command = option(command)
    return command


@contextmanager
def dask_client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise Mistake("--scheduler needs Dask. Install it with: pip install 'hybridfit[dask]'") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise Mistake(f"Cannot reach a Dask scheduler at '{address}': {error}") from None
    with client:
        yield client
