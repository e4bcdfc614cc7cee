#include "prediction/run_variance.hpp"

#include <algorithm>
#include <cmath>

#include "simulation/trajectory_batch.hpp"
#include "support/statistics.hpp"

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

/// Of the Jacobian's columns: the parameters, the rates' factors, then the initial values that have a column.
struct Covariance {
  LaneBuffer between_runs;
  std::vector<int> shared;  ///< for each column, its row in the model's covariance, or -1
  LaneBuffer shares;        ///< of that uncertainty
};

Covariance covariance_of(const Ensemble& ensemble, const Columns& columns,
                         std::span<const InitialValues> initial) {
  const Variation& variation = ensemble.variation;
  // A spread that was learned from few runs is itself uncertain.
  const double caution =
      student_quantile(std::max(static_cast<double>(variation.runs) - 1, 3.0)) / kNormalQuantile;
  Covariance covariance;
  const auto add = [&](const Lanes& variance, int shared, const Lanes& share) {
    covariance.between_runs.push_back(variance), covariance.shared.push_back(shared),
        covariance.shares.push_back(share);
  };
  const int parameters = length(variation.parameters);
  for (int p = 0; p < parameters; ++p)
    add(Lanes::Constant(square(caution * variation.parameters[p] * ensemble.central_member().parameters[p])),
        p, Lanes::Ones());
  for (const double spread : variation.rates)
    add(Lanes::Constant(square(caution * spread)), -1, Lanes::Zero());
  for (const int state : columns.initial_states) {
    Lanes variance = Lanes::Zero(), borrowed = Lanes::Zero();
    for (int l = 0; l < length(initial); ++l)
      variance[l] = initial[l].variances[state], borrowed[l] = initial[l].borrowed[state];
    add(variance, parameters + state, borrowed);
  }
  return covariance;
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
      !any_above_0(variation.covariance))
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
  TrajectoryBatch batch(
      *ensemble.central, unknowns, views,
      {.method = ensemble.data.integrator, .tolerance = kVarianceTolerance, .spare_steps = 20'000}, 0);
  const Covariance covariance = covariance_of(ensemble, batch.columns(), initial);
  const int size = length(variation.parameters) + equations.state_count();

  Workspace workspace(*ensemble.central, &team);
  batch.differentiate(
      numbers, LaneBuffer(batch.rows(), Lanes::Ones()).data(), workspace, [&](const JacobianRows& rows) {
        for (int o = 0, row = rows.first / outputs; o < outputs; ++o) {
          const auto slope = [&](int column) -> const Lanes& {
            return rows.slopes[column * rows.stride + rows.sources[o]];
          };
          Lanes sum = Lanes::Zero();
          for (int c = 0; c < length(covariance.shared); ++c) {
            sum += covariance.between_runs[c] * slope(c).square();
            for (int d = 0; d < length(covariance.shared) && !variation.covariance.empty(); ++d)
              if (const double entry =
                      variation.covariance[covariance.shared[c] * size + covariance.shared[d]];
                  std::isfinite(entry))
                sum += entry * covariance.shares[c] * covariance.shares[d] * slope(c) * slope(d);
          }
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
