// Where the network has seen data.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "hybridfit/plugins.hpp"

namespace hybridfit {

/// Clusters of the standardised network inputs. A point's membership is the largest Gaussian of its distance
/// to a centre.
struct Domain {
  std::vector<double> means, spreads;
  std::vector<Cluster> clusters;  ///< empty if there is no domain
  double threshold = 0;           ///< the least membership inside

  bool exists() const { return !clusters.empty(); }
  /// Points are unscaled network inputs.
  bool contains(std::span<const double> point) const;
  /// The input that takes a point furthest from the cluster that it belongs to most.
  int farthest_input(std::span<const double> point) const;
  /// The squared distance, in widths, to that cluster; and the cluster.
  std::pair<double, const Cluster*> nearest(std::span<const double> point) const;
};

using Points = std::vector<std::vector<double>>;

/// Without a threshold, calibrates one on the runs.
Domain find_domain(const std::vector<Points>& runs, const Clustering& clustering,
                   std::optional<double> threshold, std::uint64_t seed);

}  // namespace hybridfit
