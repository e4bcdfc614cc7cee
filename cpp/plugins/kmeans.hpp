#pragma once

#include "hybridfit/plugins.hpp"

namespace hybridfit {

/// k-means, with each centre's width taken from the centres nearest to it. The points are standardised.
struct KMeans : Clustering {
  std::vector<Cluster> cluster(const std::vector<std::vector<double>>& points,
                               std::uint64_t seed) const override;
};

}  // namespace hybridfit
