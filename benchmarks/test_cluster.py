"""What Dask costs over using the same cores directly. HYBRIDFIT_CAMPAIGN_SECONDS sets the length."""

import os

import pytest
from measuring import timed

import hybridfit as hf
from hybridfit._examples import write_example

WORKERS = 2
SECONDS = float(os.environ.get("HYBRIDFIT_CAMPAIGN_SECONDS", "60"))


def test_dask_costs_little_over_threads(benchmark, tmp_path, figure):
    distributed = pytest.importorskip("distributed")
    settings = {"training": {"boots": 10, "steps": 10, "iterations": 20, "patience": 0, "threads": WORKERS}}
    study = hf.Study.load(write_example("mammalian", tmp_path), settings)
    _, trial = timed(lambda: study.train(starts=4))
    starts = max(round(4 * SECONDS / trial), 1)
    direct, seconds = timed(lambda: study.train(starts=starts))

    with (
        distributed.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        spread, dask_seconds = benchmark.pedantic(
            timed, [lambda: study.train(starts=starts, executor=client)]
        )

    benchmark.extra_info |= {"direct_seconds": seconds, "ratio": dask_seconds / seconds}
    figure(f"{10 * starts} starts: {seconds:.1f} s directly, {dask_seconds:.1f} s on Dask")
    assert spread.models.equals(direct.models)
    assert dask_seconds <= 1.15 * seconds
