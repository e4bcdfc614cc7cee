"""A mixture of round Gaussians, fitted by expectation-maximisation."""

import numpy as np

from hybridfit.plugins import Array, ClusteringSettings

# The points are standardised. Without a floor, a Gaussian on one repeated point would shrink to nothing.
LEAST_VARIANCE = 0.01


def gaussian_mixture(points: Array, options: ClusteringSettings, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    distinct = np.unique(points, axis=0)
    count = min(options.clusters, len(distinct))
    fits = (
        _fit(points, random.choice(distinct, count, replace=False), options.iterations)
        for _ in range(options.tries)
    )
    _, centres, variances = max(fits, key=lambda fit: fit[0])
    return centres, np.sqrt(variances)


def _fit(points: Array, centres: Array, iterations: int) -> tuple[float, Array, Array]:
    """The log-likelihood, up to a constant, with the centres and variances."""
    dimensions = max(points.shape[1], 1)
    sizes, variances = np.ones((2, len(centres)))
    distances = np.square(points[:, np.newaxis] - centres).sum(axis=2)
    for _ in range(iterations):
        scores = np.log(sizes) - (dimensions * np.log(variances) + distances / variances) / 2
        likelihoods = np.logaddexp.reduce(scores, axis=1, keepdims=True)
        shares = np.exp(scores - likelihoods) + 1e-300
        sizes = shares.sum(axis=0)
        centres = shares.T @ points / sizes[:, np.newaxis]
        distances = np.square(points[:, np.newaxis] - centres).sum(axis=2)
        variances = np.maximum((shares * distances).sum(axis=0) / (dimensions * sizes), LEAST_VARIANCE)
    return float(likelihoods.sum()), centres, variances
