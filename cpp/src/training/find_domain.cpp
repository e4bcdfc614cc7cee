#include "training/find_domain.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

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

/// Without a threshold, calibrates one on the runs.
Domain cluster_inputs(const std::vector<Points>& runs, const Clustering& clustering, const Settings& settings,
                      const Strategy& strategy) {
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
  Random random{settings.seed};
  for (std::vector<double> point : points) {
    if (random.uniform() * length(points) > strategy.clustered_points) continue;
    for (int i = 0; i < inputs; ++i) point[i] = (point[i] - domain.means[i]) / domain.spreads[i];
    standardised.push_back(std::move(point));
  }
  domain.clusters = clustering.cluster(standardised, settings.seed);
  check_clusters(domain.clusters, inputs);

  std::vector<double> distances;
  for (const auto& point : points) distances.push_back(domain.nearest(point).first);
  const double margin =
      std::clamp(1 + strategy.margin_runs / length(runs), strategy.least_margin, strategy.most_margin);
  const double reach =
      std::max({square(margin) * quantile(distances, strategy.domain_share),
                quantile(distances_between_runs(domain, runs, random), strategy.domain_share), 1e-6});
  domain.threshold = settings.threshold.value_or(std::exp(-std::min(reach / 2, 700.0)));
  return domain;
}

/// What both the samples and the predictions reach, so that neither an outlier nor a runaway widens it.
std::pair<double, double> range_in_training(const RunSet& data, const std::vector<PredictedRun>& predicted,
                                            int state) {
  double low = kInfinity, high = -kInfinity, lowest_sample = kInfinity, highest_sample = -kInfinity;
  for (int run = 0; run < length(predicted); ++run) {
    for (const double value : predicted[run].all.mean.values.col(state))
      low = std::fmin(low, value), high = std::fmax(high, value);
    for (const double value : data.runs[run].samples.states[state].values)
      lowest_sample = std::min(lowest_sample, value), highest_sample = std::max(highest_sample, value);
  }
  if (!data.is_measured(state)) return {low, high};
  return std::minmax({std::max(low, lowest_sample), std::min(high, highest_sample)});
}

/// A state that the network has no part in follows its equation anywhere.
std::vector<StateRange> state_ranges(const Problem& problem, const Ensemble& ensemble,
                                     const std::vector<PredictedRun>& predicted) {
  const Equations& equations = ensemble.equations;
  std::vector<StateRange> ranges(equations.state_count());
  for (int i = 0; i < length(ranges); ++i) {
    if (!equations.uses_network({equations.expressions.balances[i]})) continue;
    const StateScale& scale = ensemble.data.structure.scales[i];
    const auto [low, high] = range_in_training(problem.data, predicted, i);
    const double margin = problem.strategy.state_margin * std::max(high - low, 0.5 * std::max(high, -low));
    if (margin > 0) ranges[i] = {low - margin, high + margin};
    if (scale.guard == Guard::guessed && ensemble.dynamics[0].held.contains(i))
      ranges[i].held_from = kClearlyNegative * scale.size, ranges[i].held_to = 2 * scale.fade;
  }
  return ranges;
}

}  // namespace

std::vector<double> times_for_domain(const Schedule& schedule) {
  constexpr std::size_t kRows = 64;
  const std::vector<double>& rows = schedule.times;
  if (rows.size() <= kRows) return rows;
  // A row at random from each stretch, as every n-th one may miss a periodic pulse.
  Random random{rows.size()};
  std::vector<double> times;
  for (std::size_t k = 0; k < kRows; ++k)
    times.push_back(rows[static_cast<std::size_t>((static_cast<double>(k) + random.uniform()) / kRows *
                                                  static_cast<double>(rows.size()))]);
  for (const Curve& curve : schedule.curves) {
    const auto [lowest, highest] =
        std::ranges::minmax(curve.pieces, {}, [](const Piece& piece) { return piece.coefficients[0]; });
    for (const double time : {lowest.start, highest.start})
      times.push_back(std::clamp(time, rows.front(), rows.back()));
  }
  return times;
}

Domain find_domain(const Problem& problem, const Ensemble& ensemble,
                   const std::vector<PredictedRun>& predicted) {
  Domain limits;
  limits.ranges = state_ranges(problem, ensemble, predicted);
  if (!problem.plugins.clustering) return limits;

  const TableLayout columns = table_layout(ensemble.equations);
  std::vector<Points> runs;
  for (const PredictedRun& run : predicted) {
    Points& points = runs.emplace_back();
    for (const auto& row : run.all.mean.values.rowwise())
      if (row.tail(columns.size - columns.network_inputs).allFinite() &&
          limits.stray_state({row.data(), limits.ranges.size()}) < 0)
        points.emplace_back(row.begin() + columns.network_inputs, row.end());
  }
  Domain domain = cluster_inputs(runs, *problem.plugins.clustering, problem.settings(), problem.strategy);
  domain.ranges = limits.ranges;
  return domain;
}

}  // namespace hybridfit
