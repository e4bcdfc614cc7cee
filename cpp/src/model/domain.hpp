// Where the network has seen data.
#pragma once

#include <span>
#include <vector>

#include "hybridfit/plugins.hpp"
#include "support/lanes.hpp"

namespace hybridfit {

/// The values of a state for which training vouches. A limit that is NaN does not apply.
struct StateRange {
  double lowest = kMissing, highest = kMissing;
  double held_from = kMissing, held_to = kMissing;  ///< in between, only a guess at its sign holds it

  bool is_held(double value) const { return value > held_from && value < held_to; }
  bool admits(double value) const { return !(value < lowest || value > highest || is_held(value)); }
};

/// Clusters of the standardised network inputs. A point's membership is the largest Gaussian of its distance
/// to a centre.
struct Domain {
  std::vector<double> means, spreads;
  std::vector<Cluster> clusters;   ///< empty if there is no domain
  double threshold = 0;            ///< the least membership inside
  std::vector<StateRange> ranges;  ///< of each state, or empty

  bool exists() const { return !clusters.empty(); }
  /// Points are unscaled network inputs.
  bool contains(std::span<const double> point) const;
  /// The first state that its range does not admit, or -1.
  int stray_state(std::span<const double> states) const;
  bool contains(std::span<const double> states, std::span<const double> point) const {
    return !exists() || (stray_state(states) < 0 && contains(point));
  }
  /// The input that takes a point furthest from the cluster that it belongs to most.
  int farthest_input(std::span<const double> point) const;
  /// The squared distance, in widths, to that cluster; and the cluster.
  std::pair<double, const Cluster*> nearest(std::span<const double> point) const;
};

using Points = std::vector<std::vector<double>>;

}  // namespace hybridfit
