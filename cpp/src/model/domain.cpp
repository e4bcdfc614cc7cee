#include "model/domain.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"

#include "support/lanes.hpp"
#include "support/random.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

constexpr double kMostPoints = 2000;

double gap(const Domain& domain, const Cluster& cluster, std::span<const double> point, int input) {
  return (point[input] - domain.means[input]) / domain.spreads[input] - cluster.centre[input];
}

/// Of points between two runs at the same stage. An experiment with a few levels of a factor leaves gaps
/// between its runs, and those are no extrapolation.
std::vector<double> distances_between_runs(const Domain& domain, const std::vector<Points>& runs,
                                           Random& random) {
  std::vector<double> distances;
  for (int draw = 0; draw < 500; ++draw) {
    const Points &first = runs[random.bits() % runs.size()], &second = runs[random.bits() % runs.size()];
    if (first.empty() || second.empty()) continue;
    const double stage = random.uniform(), share = random.uniform();
    const auto at_stage = [&](const Points& run) {
      return run[static_cast<std::size_t>(stage * (length(run) - 1) + 0.5)];
    };
    std::vector<double> point = at_stage(first);
    for (int i = 0; const double other : at_stage(second)) point[i] = std::lerp(point[i], other, share), ++i;
    distances.push_back(domain.nearest(point).first);
  }
  return distances;
}

void check_clusters(const std::vector<Cluster>& clusters, std::size_t inputs) {
  const auto usable = [&](const Cluster& cluster) {
    return cluster.centre.size() == inputs && cluster.width > 0 && std::isfinite(cluster.width) &&
           std::ranges::all_of(cluster.centre, [](double value) { return std::isfinite(value); });
  };
  if (clusters.empty() || !std::ranges::all_of(clusters, usable))
    throw PluginError("The clustering must give at least one finite centre, each with a width above 0.");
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

int Domain::farthest_input(std::span<const double> point) const {
  const Cluster& cluster = *nearest(point).second;
  int farthest = 0;
  for (int i = 1; i < length(point); ++i)
    if (std::abs(gap(*this, cluster, point, i)) > std::abs(gap(*this, cluster, point, farthest)))
      farthest = i;
  return farthest;
}

Domain find_domain(const std::vector<Points>& runs, const Clustering& clustering,
                   std::optional<double> threshold, std::uint64_t seed) {
  Points points;
  for (const Points& run : runs) points.insert(points.end(), run.begin(), run.end());
  if (points.empty() || points[0].empty()) return {};

  Domain domain;
  const int inputs = length(points[0]);
  for (int i = 0; i < inputs; ++i) {
    Moments moments;
    for (const auto& point : points) moments.add(point[i]);
    domain.means.push_back(moments.mean);
    // An input that never varied may hardly vary at all.
    domain.spreads.push_back(
        std::max(std::sqrt(moments.variance()), moments.mean == 0 ? 1e-100 : 1e-3 * std::abs(moments.mean)));
  }
  Points standardised;
  Random random{seed};
  for (std::vector<double> point : points) {
    if (random.uniform() * length(points) > kMostPoints) continue;
    for (int i = 0; i < inputs; ++i) point[i] = (point[i] - domain.means[i]) / domain.spreads[i];
    standardised.push_back(std::move(point));
  }
  domain.clusters = clustering.cluster(standardised, seed);
  check_clusters(domain.clusters, inputs);

  std::vector<double> distances;
  for (const auto& point : points) distances.push_back(domain.nearest(point).first);
  // New runs lie further out than those that the clusters were made of, and the more so the fewer those are.
  const double margin = std::clamp(1 + 9.0 / length(runs), 1.2, 1.8);
  const double reach = std::max({square(margin) * quantile(distances, 0.99),
                                 quantile(distances_between_runs(domain, runs, random), 0.99), 1e-6});
  domain.threshold = threshold.value_or(std::exp(-std::min(reach / 2, 700.0)));
  return domain;
}

}  // namespace hybridfit
