#include "model/domain.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

double gap(const Domain& domain, const Cluster& cluster, std::span<const double> point, int input) {
  return (point[input] - domain.means[input]) / domain.spreads[input] - cluster.centre[input];
}

}  // namespace

std::pair<double, const Cluster*> Domain::nearest(std::span<const double> point) const {
  std::pair best(kInfinity, &clusters.front());
  for (const Cluster& cluster : clusters) {
    double distance = 0;
    for (int i = 0; i < length(point); ++i) distance += square(gap(*this, cluster, point, i));
    distance /= square(cluster.width);
    if (distance < best.first) best = {distance, &cluster};
  }
  return best;
}

bool Domain::contains(std::span<const double> point) const {
  return !exists() || std::exp(-nearest(point).first / 2) >= threshold;
}

int Domain::stray_state(std::span<const double> states) const {
  for (int i = 0; i < length(ranges); ++i)
    if (!ranges[i].admits(states[i])) return i;
  return -1;
}

int Domain::farthest_input(std::span<const double> point) const {
  const Cluster& cluster = *nearest(point).second;
  int farthest = 0;
  for (int i = 1; i < length(point); ++i)
    if (std::abs(gap(*this, cluster, point, i)) > std::abs(gap(*this, cluster, point, farthest)))
      farthest = i;
  return farthest;
}

}  // namespace hybridfit
