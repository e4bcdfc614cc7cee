"""Requests past a limit are refused at once, under a cap on memory and time."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from simulated import joined, run_of, train

import hybridfit as hf

NETWORK = {"inputs": ["y"], "outputs": ["k"]}
MEMORY, SECONDS = 3 << 30, 60


def attempt(runs=2, action=train, **tables):
    frame = joined(run_of(f"R{n}", time=[0, 1, 2], y=[3, 2, 1.5]) for n in range(runs))
    return action(frame, **{"network": NETWORK, "states": {"y": "-k * y"}} | tables)


def many(count, value):
    return {f"a{n}": value for n in range(count)}


def long_terms():
    terms = {f"a{n}": "+".join(f"sin(y+{n}.{m}1)" for m in range(1000)) for n in range(200)}
    return attempt(terms=terms)


def many_members():
    model = attempt(training={"iterations": 1}).model
    content = json.loads(model.to_json())
    content["members"] = content["members"][:1] * 10_001
    Path("model.json").write_text(json.dumps(content))
    hf.load("model.json")


def crossed_groups():
    """Each clone shares a site with the next, so that all hang together."""
    runs = (run_of(f"R{n}", time=[0, 1], y=[3, 2], clone=n // 2, site=(n + 1) // 2) for n in range(1200))
    parameters = {"a": {"start": 1, "per": "clone"}, "b": {"start": 1, "per": "site"}}
    train(joined(runs), parameters=parameters, states={"y": "-a * y - b"})


REQUESTS = {
    "expression_length": [lambda: attempt(states={"y": "k" + "+y" * 10**6})],
    "expression_nesting": [
        lambda: attempt(states={"y": "(" * 9000 + "k" + ")" * 9000}),
        lambda: attempt(states={"y": "-" * 19_000 + "k"}),
        lambda: attempt(states={"y": "k" + "^y" * 9000}),
        lambda: attempt(states={"y": "exp(" * 3000 + "k" + ")" * 3000}),
    ],
    "operations": [long_terms],
    "states": [lambda: attempt(states={"y": "k"} | many(200, "0"), initial=many(200, 0))],
    "names": [lambda: attempt(terms=many(5001, "y")), lambda: attempt(constants=many(5001, 1))],
    "hidden_layers": [lambda: attempt(network=NETWORK | {"hidden_layers": 2**31 - 1})],
    "weights": [
        lambda: attempt(network=NETWORK | {"hidden_units": 2**31 - 1}),
        lambda: attempt(network=NETWORK | {"hidden_units": 10_000, "hidden_layers": 20}),
    ],
    "steps": [lambda: attempt(training={"dt": 1e-9}), lambda: attempt(training={"dt": 1e-300})],
    "starts": [
        lambda: attempt(training={"starts": 2**31 - 1}),
        lambda: attempt(runs=60, training={"boots": 2**31 - 1, "ratio": 0.5}),
    ],
    "iterations": [lambda: attempt(training={"steps": 2**31 - 1, "iterations": 2**31 - 1})],
    "best_models": [lambda: attempt(training={"best_models": 10**6})],
    "kept_weights": [lambda: attempt(training={"best_models": 1000, "starts": 10_000})],
    "crossed_groups": [crossed_groups],
    "members": [many_members],
    "threads": [lambda: attempt(training={"threads": 10**6})],
}


def limits():
    header = Path(__file__).parents[2] / "cpp/include/hybridfit/limits.hpp"
    return {
        name: value.replace("'", "")
        for name, value in re.findall(r"long (\w+) = ([\d']+)", header.read_text())
    }


def outcome(request):
    try:
        request()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "It was not refused."


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """One capped process makes every request, since starting Python takes longer than all refusals."""
    pytest.importorskip("resource")
    child = subprocess.run(
        [sys.executable, __file__],
        cwd=tmp_path_factory.mktemp("limits"),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"},
        capture_output=True,
        text=True,
        timeout=SECONDS,
    )
    assert child.returncode == 0, child.stdout + child.stderr
    return dict(json.loads(line) for line in child.stdout.splitlines())


@pytest.mark.parametrize("name", limits())
def test_a_request_past_the_limit_is_refused(outcomes, name):
    for message in outcomes[name]:
        assert message.startswith(("LimitError", "ModelError"))
        assert f"the limit is {limits()[name]}." in message
        assert len(message) < 400


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    for name, requests in REQUESTS.items():
        print(json.dumps([name, [outcome(request) for request in requests]]), flush=True)
