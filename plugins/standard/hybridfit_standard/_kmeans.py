"""k-means, with each centre's width taken from the centres nearest to it."""

import numpy as np

from hybridfit.plugins import Array, Clustering, ClusteringSettings

# Squared distances, as shares of the points' total variance.
SAME_PLACE = 1e-12
SETTLED = 1e-4


def kmeans(points: Array, options: ClusteringSettings, seed: int) -> tuple[Array, Array]:
    mean = points.mean(axis=0)
    spread = float(np.sqrt(points.var(axis=0).sum()))
    if spread <= 1e-10 * np.abs(points).max(initial=0.0):
        return mean[np.newaxis], np.ones(1)

    # In these units the total variance is 1, and distances by matrix product lose no digits to an offset.
    points = (points - mean) / spread
    random = np.random.default_rng(seed)
    tries = (_settle(points, _first_centres(points, options, random), options) for _ in range(options.tries))
    tightest = min(tries, key=lambda centres: _squared_distances(centres, points).min(axis=0).sum())
    centres = _distinct(tightest)
    return mean + spread * centres, spread * _widths(centres, options.neighbours)


def _squared_distances(centres: Array, points: Array) -> Array:
    """A row for each centre."""
    distances: Array = (-2 * centres) @ points.T
    distances += np.einsum("ij,ij->i", points, points)
    distances += np.einsum("ij,ij->i", centres, centres)[:, np.newaxis]
    return distances


def _first_centres(points: Array, options: ClusteringSettings, random: np.random.Generator) -> Array:
    """Distinct points: at random, or by k-means++, which prefers those far from the ones it has."""
    chosen = [int(random.integers(len(points)))]
    nearest = np.full(len(points), np.inf)
    while len(chosen) < options.clusters:
        offsets = points - points[chosen[-1]]
        nearest = np.minimum(nearest, np.einsum("ij,ij->i", offsets, offsets))
        free = nearest > SAME_PLACE
        odds = np.cumsum(free if options.random_centers else free * nearest)
        if odds[-1] == 0:
            break
        chosen.append(int(odds.searchsorted(random.random() * odds[-1], side="right")))
    return points[chosen]


def _settle(points: Array, centres: Array, options: ClusteringSettings) -> Array:
    for _ in range(options.iterations):
        distances = _squared_distances(centres, points)
        nearest = distances.min(axis=0)
        if options.pure_kmeans:
            weights = (distances == nearest).astype(np.float64)
        else:
            # Gaussians as wide as the clusters are; wider ones would draw all centres together.
            variance = max(nearest.mean() / points.shape[1], SAME_PLACE)
            weights = np.exp((nearest - distances) / (2 * variance))
            weights /= weights.sum(axis=0)
        totals = weights.sum(axis=1, keepdims=True)
        previous, centres = centres, np.divide(weights @ points, totals, out=centres.copy(), where=totals > 0)
        if np.square(centres - previous).sum() <= SETTLED:
            break
    return centres


def _distinct(centres: Array) -> Array:
    repeats = np.tril(_squared_distances(centres, centres) <= SAME_PLACE, k=-1).any(axis=1)
    return centres[~repeats]


def _widths(centres: Array, neighbours: int) -> Array:
    """The root mean square distance to the nearest centres; for a lone centre, that of the points to it."""
    if len(centres) == 1:
        return np.ones(1)
    nearest = np.sort(_squared_distances(centres, centres), axis=1)[:, 1 : neighbours + 1]
    return np.asarray(np.sqrt(nearest.mean(axis=1)))


KMEANS = Clustering("KMeans", kmeans)
