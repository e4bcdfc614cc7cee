"""k-means on clouds whose right answer is known."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.cluster.vq import vq
from scipy.spatial.distance import pdist

from hybridfit.plugins import ClusteringSettings, default_registry

CLOUD = np.random.default_rng(0).normal(size=(300, 2))
VARIANTS = pytest.mark.parametrize(
    "variant", [{}, {"random_centers": True}, {"pure_kmeans": False}], ids=["default", "random", "weighted"]
)


def cluster(points, seed=0, **options):
    return default_registry().clustering("KMeans").cluster(points, ClusteringSettings(**options), seed)


def scatter(**options):
    return np.square(vq(CLOUD, cluster(CLOUD, **options)[0])[1]).sum()


@VARIANTS
def test_separate_blobs_are_found(variant):
    blobs = 0.1 * CLOUD.reshape(3, 100, 2) + np.array([[[0, 0]], [[3, 0]], [[9, 4]]])
    centres, _ = cluster(blobs.reshape(-1, 2), clusters=3, tries=10, **variant)
    np.testing.assert_allclose(centres[centres[:, 0].argsort()], blobs.mean(axis=1), atol=1e-9)


@pytest.mark.parametrize(
    ("neighbours", "squares"), [(1, [1, 1, 9]), (2, [8.5, 5, 12.5]), (9, [8.5, 5, 12.5])]
)
def test_widths_come_from_the_nearest_centres(neighbours, squares):
    centres, widths = cluster([[0.0], [1.0], [4.0]], neighbours=neighbours)
    np.testing.assert_allclose(widths[centres[:, 0].argsort()] ** 2, squares)


def test_a_lone_centre_is_as_wide_as_its_points():
    centres, widths = cluster([[0.0, 0.0], [6.0, 8.0]], clusters=1)
    np.testing.assert_allclose([*centres[0], *widths], [3, 4, 5])


@VARIANTS
def test_points_equal_up_to_rounding_share_a_centre(variant):
    centres, widths = cluster([[0.3], [0.1 + 0.2], [2.3]] * 10, **variant)
    np.testing.assert_allclose(np.sort(centres[:, 0]), [0.3, 2.3])
    np.testing.assert_allclose(widths, [2, 2])
    assert cluster([[0.3], [0.1 + 0.2]], **variant)[1].tolist() == [1.0]


def test_more_effort_gives_tighter_clusters():
    assert scatter(tries=20) < scatter(tries=1) < scatter(tries=1, iterations=1)


def test_weighted_updates_differ_but_keep_the_centres_apart():
    centres, _ = cluster(CLOUD, pure_kmeans=False)
    assert pdist(centres).min() > 0.1
    assert scatter() != scatter(pure_kmeans=False) < 1.3 * scatter()


def test_the_seed_decides():
    np.testing.assert_array_equal(cluster(CLOUD, seed=2**63)[0], cluster(CLOUD, seed=2**63)[0])
    assert not np.array_equal(cluster(CLOUD, seed=1)[0], cluster(CLOUD, seed=-1)[0])


@pytest.mark.parametrize("bad", [{"clusters": 0}, {"tries": 10**9}, {"threshold": 1.5}, {"cluster": 3}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        ClusteringSettings(**bad)
