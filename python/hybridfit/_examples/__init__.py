"""Ready studies with simulated data."""

import io
from importlib.resources import files
from pathlib import Path

import pandas as pd

from hybridfit._csv import write_csv
from hybridfit._errors import StudyError, suggestion
from hybridfit._examples import _mammalian, _microbial
from hybridfit._files import move_aside, write_text, writing

EXAMPLES = {"microbial": _microbial.simulate, "mammalian": _mammalian.simulate}
_NEW_RUNS = 2


def write_example(name: str, folder: Path) -> Path:
    """Write the study, its data, new runs, and a goal with its run. Returns the study's path."""
    if name not in EXAMPLES:
        hint = suggestion(name, EXAMPLES) or f" The examples are {' and '.join(EXAMPLES)}."
        raise StudyError(f"There is no example '{name}'.{hint}")
    table, sampled = EXAMPLES[name]()
    is_new = table["run"].isin(table["run"].unique()[-_NEW_RUNS:])
    new = table[is_new].copy()
    new.loc[new["run"].duplicated(), sampled] = float("nan")  # planned runs have only a starting sample
    plan = new[new["run"] == new["run"].iloc[0]]
    if "clone" in plan:  # a recipe for a clone that was never seen would promise little
        plan = plan.assign(clone=table["clone"].iloc[0])
    texts = {
        "study.toml": (files(__package__) / f"{name}.toml").read_text(encoding="utf-8"),
        "goal.toml": (files(__package__) / f"{name}_goal.toml").read_text(encoding="utf-8"),
        "runs.csv": _as_text(table[~is_new]),
        "new_runs.csv": _as_text(new),
        "run.csv": _as_text(plan),
    }
    with writing(folder):
        present = [file for file in texts if (folder / file).is_file()]
        move_aside(folder, [file for file in present if (folder / file).read_bytes() != texts[file].encode()])
    for file, text in texts.items():
        write_text(folder / file, text)
    return folder / "study.toml"


def _as_text(table: pd.DataFrame) -> str:
    stream = io.BytesIO()
    write_csv(table, stream)
    return stream.getvalue().decode()
