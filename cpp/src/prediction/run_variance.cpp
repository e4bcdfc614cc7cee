#include "prediction/run_variance.hpp"

#include <algorithm>
#include <cmath>

#include "prediction/run_prior.hpp"
#include "simulation/trajectory_batch.hpp"

namespace hybridfit {
namespace {

/// A variance changes slowly, so a dense log needs it at no more times than these, and no fine steps.
constexpr int kMostTimes = 100;
constexpr double kVarianceTolerance = 0.01;

std::vector<double> thinned(const std::vector<double>& times) {
  if (length(times) <= kMostTimes) return times;
  std::vector<double> some;
  for (long k = 0; k < kMostTimes; ++k) some.push_back(times[k * (length(times) - 1) / (kMostTimes - 1)]);
  return some;
}

Eigen::ArrayXXd spread_over(const std::vector<double>& times, const std::vector<double>& known,
                            const Eigen::ArrayXXd& variances) {
  if (known.size() == times.size()) return variances;
  Eigen::ArrayXXd all(times.size(), variances.cols());
  for (int row = 0, k = 1; row < length(times); ++row) {
    while (known[k] < times[row]) ++k;
    const double share = (times[row] - known[k - 1]) / (known[k] - known[k - 1]);
    all.row(row) = (1 - share) * variances.row(k - 1) + share * variances.row(k);
  }
  return all;
}

/// Of two of the Jacobian's columns, which are the coefficients and then some initial values.
struct Covariance {
  int first, second;
  Lanes value;
};

/// Those that are not 0.
std::vector<Covariance> covariances_of(const Ensemble& ensemble, const Columns& columns,
                                       std::span<const InitialValues> initial) {
  std::vector<int> coordinates = counting(columns.initial, ensemble.equations.state_count());
  coordinates.insert(coordinates.end(), columns.initial_states.begin(), columns.initial_states.end());
  std::vector<Covariance> found;
  for (int c = 0; c < length(coordinates); ++c) {
    for (int d = ensemble.variation.covariance.empty() ? c : 0; d <= c; ++d) {
      Lanes value = Lanes::Zero();
      for (int l = 0; l < length(initial); ++l)
        value[l] = prior_covariance(ensemble, initial[l], coordinates[c], coordinates[d]);
      if (any(value.abs())) found.push_back({c, d, value});
    }
  }
  return found;
}

}  // namespace

std::vector<Eigen::ArrayXXd> run_variances(const Ensemble& ensemble, std::span<const Schedule* const> runs,
                                           std::span<const InitialValues> initial,
                                           std::span<const std::vector<double>> times, const Team& team) {
  const Equations& equations = ensemble.equations;
  const Variation& variation = ensemble.variation;
  const auto any_above_0 = [](const std::vector<double>& values) {
    return std::ranges::any_of(values, [](double v) { return v > 0; });
  };
  std::vector<Block> blocks;
  for (int i = 0; i < length(variation.initial); ++i)
    if (variation.initial[i].estimated)
      blocks.push_back({"", Quantity::initial_state, i, Level::shared, {}, kInfinity, {true}});
  if (blocks.empty() && !any_above_0(variation.rates) && !any_above_0(variation.parameters) &&
      !any_above_0(variation.covariance) && !ensemble.has_group_spreads())
    return {};

  const int count = length(runs), outputs = length(equations.process.outputs);
  std::vector<std::vector<double>> known;
  std::array<Grid, kLanes> grids;
  std::vector<RunView> views;
  std::vector<Eigen::ArrayXXd> variances;
  for (int l = 0; l < count; ++l) {
    grids[l] = grid_through_corners(equations, *runs[l], known.emplace_back(thinned(times[l])));
    views.push_back({runs[l], &grids[l], initial[l].values.data()});
    variances.push_back(Eigen::ArrayXXd::Zero(length(known[l]), outputs));
  }
  const Unknowns unknowns(equations, ensemble.central_member(), blocks,
                          {.weights = false, .initial = std::vector<double>(equations.state_count())});
  DecodedNumbers numbers;
  unknowns.decode(Vector::Zero(unknowns.size()), std::array{0}, numbers);
  numbers.typical_initial = ensemble.central_member().initial;
  const Dynamics& dynamics =
      ensemble.central ? *ensemble.central : ensemble.dynamics_with_factors()[ensemble.data.central_member];
  TrajectoryBatch batch(
      dynamics, unknowns, views,
      {.method = ensemble.data.integrator, .tolerance = kVarianceTolerance, .spare_steps = 20'000}, 0);
  const std::vector<Covariance> covariances = covariances_of(ensemble, batch.columns(), initial);

  Workspace workspace(dynamics, &team);
  batch.differentiate(numbers, LaneBuffer(batch.rows(), Lanes::Ones()).data(), workspace,
                      [&](const JacobianRows& rows) {
                        for (int o = 0, row = rows.first / outputs; o < outputs; ++o) {
                          const auto slope = [&](int column) -> const Lanes& {
                            return rows.slopes[column * rows.stride + rows.sources[o]];
                          };
                          Lanes sum = Lanes::Zero();
                          for (const auto& [c, d, value] : covariances)
                            sum += (c == d ? 1 : 2) * value * slope(c) * slope(d);
                          // Where this member has diverged, the last variance stays.
                          for (int l = 0; l < count; ++l)
                            if (row < variances[l].rows())
                              variances[l](row, o) = std::isfinite(sum[l] + batch.values()[rows.first + o][l])
                                                         ? std::max(sum[l], 0.0)
                                                         : variances[l](std::max(row - 1, 0), o);
                        }
                      });
  for (int l = 0; l < count; ++l) variances[l] = spread_over(times[l], known[l], variances[l]);
  return variances;
}

}  // namespace hybridfit
