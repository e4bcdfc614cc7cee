#include "training/constant_fit.hpp"

#include <algorithm>
#include <cmath>

#include "fitting/levenberg_marquardt.hpp"
#include "model/scales.hpp"
#include "training/boots.hpp"

namespace hybridfit {
namespace {

std::vector<bool> nonlinear_rates(const Equations& equations) {
  Graph graph = equations.graph;
  Exprs roots = equations.expressions.balances;
  roots.insert(roots.end(), equations.expressions.outputs.begin(), equations.expressions.outputs.end());
  std::vector<bool> nonlinear;
  for (int rate = equations.layout.rates(); length(nonlinear) < length(equations.expressions.rates); ++rate)
    nonlinear.push_back(graph.uses(graph.derivatives(roots, rate), rate, rate + 1));
  return nonlinear;
}

Split pilot_runs(int runs, double count) {
  Random random{};
  return some_runs(runs, static_cast<int>(count), random);
}

/// A rate is member.rate_offsets + member.rate_scales * its unknown, and each output counts by its spread.
class ConstantFit {
 public:
  ConstantFit(const ConstantProblem& problem, const Member& member, const Split& split, bool by_slopes)
      : strategy_(problem.strategy),
        dynamics_(constant_dynamics(problem.equations, problem.data, problem.scales, member)),
        unknowns_(plain_unknowns(problem.equations, problem.data, problem.scales, member,
                                 transforms(problem.equations), split)),
        objective_(by_slopes ? Objective(dynamics_, unknowns_, problem.slopes, split, nullptr)
                             : Objective(dynamics_, unknowns_, problem.data.runs, split,
                                         working_accuracy(problem.equations, problem.integrator, strategy_),
                                         nullptr)),
        values_(first_values(problem.equations, problem.data, unknowns_)),
        samples_per_output_(objective_.samples() / length(problem.data.spreads)) {
    if (!by_slopes) objective_.weigh(LeastSquares(problem.data.spreads));
  }

  /// Tries one rate over many orders of magnitude, and keeps the value nearest to 0 that is about as good as
  /// any.
  void scan(int rate) {
    std::vector<double> candidates = {0.3, 1, -1};  // not 0, the saddle of a square or a product
    for (double value = 2; value <= 30; value += 2) candidates.insert(candidates.end(), {-value, value});
    for (double value = 10; value <= 1e9; value *= 3)
      candidates.insert(candidates.end(), {1 / value, 6 * value});
    std::vector<double> costs;
    double least = kInfinity;
    for (const double candidate : candidates) {
      values_[rate] = candidate;
      costs.push_back(objective_.evaluate(values_, 1.2 * least).cost);
      least = std::min(least, costs.back());
    }
    values_[rate] = candidates[std::ranges::find_if(costs, [&](double cost) { return cost <= 1.2 * least; }) -
                               costs.begin()];
  }

  /// The parameters stay at their guesses.
  void descend() {
    Random random{};
    LevenbergMarquardt optimiser(objective_, true, random);
    optimiser.precisions.head(unknowns_.weights()).setConstant(strategy_.pilot_decay * samples_per_output_);
    for (int i = unknowns_.weights(); i < unknowns_.shared(); ++i) optimiser.hold(i, 0);
    if (!optimiser.restart(values_)) return;
    for (int iteration = 0, slow = 0; iteration < strategy_.pilot_iterations && slow < 2; ++iteration) {
      const double before = optimiser.evaluation().cost;
      if (!optimiser.iterate()) break;
      slow = optimiser.evaluation().cost > (1 - strategy_.pilot_gain) * before ? slow + 1 : 0;
    }
    values_ = optimiser.values();
  }

  /// Tries one parameter over many orders of magnitude, and moves it only if that more than halves the cost.
  double scan_parameter(int p) {
    const Transform& transform = unknowns_.blocks()[p].transform;
    const double start = unknowns_.value(p, values_), base = unknowns_.base().parameters[p];
    double& unknown = values_[unknowns_.position(p)];
    double best = unknown, least = objective_.evaluate(values_).cost / 2;
    for (int decades = 1; decades <= strategy_.scanned_decades && start != 0; ++decades) {
      for (const int sign : {-1, 1}) {
        unknown = transform.unknown(
            base, std::clamp(start * std::pow(10, sign * decades), transform.min, transform.max));
        if (const double cost = objective_.evaluate(values_, least).cost; cost < least)
          least = 0.8 * cost, best = unknown;
      }
    }
    unknown = best;
    return unknowns_.value(p, values_);
  }

  /// For each unknown, the change that moves one output by its spread. NaN where nothing moves.
  Vector reach() {
    if (std::isinf(objective_.evaluate(values_).cost)) return Vector::Constant(values_.size(), kMissing);
    const auto sums = NormalEquations::make(unknowns_, true);
    Random random{};
    objective_.linearise(*sums, random);
    const Eigen::ArrayXd reach = (samples_per_output_ / sums->curvature_diagonal().array()).sqrt();
    return (reach.isFinite() && reach > 0).select(reach, kMissing);
  }

  double cost() { return objective_.evaluate(values_).cost; }
  double& value(int rate) { return values_[rate]; }

 private:
  static std::vector<Transform> transforms(const Equations& equations) {
    std::vector<Transform> all;
    for (const Parameter& parameter : equations.process.parameters) all.push_back(transform_of(parameter));
    return all;
  }

  const Strategy& strategy_;
  Dynamics dynamics_;
  Unknowns unknowns_;
  Objective objective_;
  Vector values_;
  double samples_per_output_;
};

}  // namespace

ConstantRates fit_constant_rates(const ConstantProblem& problem, Member member) {
  const int rates = length(member.weights), runs = length(problem.data.runs);
  const std::vector<bool> nonlinear = nonlinear_rates(problem.equations);
  const auto shows_all_rates = [&](const Split& split, bool by_slopes) {
    ConstantFit fit(problem, member, split, by_slopes);
    for (int j = 0; j < rates; ++j) fit.value(j) = by_slopes ? 0.3 : member.weights[j];
    return !fit.reach().head(rates).hasNaN();
  };
  // Slopes are the safer guide, but a rate may act only in an event, or only in a few of the runs.
  Split split = pilot_runs(runs, problem.strategy.pilot_runs);
  bool by_slopes = !problem.slopes.empty() && shows_all_rates(split, true);
  if (!by_slopes && length(split.train) < runs && !shows_all_rates(split, false)) {
    split = pilot_runs(runs, runs);
    by_slopes = !problem.slopes.empty() && shows_all_rates(split, true);
  }

  const auto take_over = [&](ConstantFit& fit) {
    const Vector reach = fit.reach();
    for (int j = 0; j < rates; ++j) {
      const double rate = member.rate_offsets[j] += member.rate_scales[j] * fit.value(j);
      const double scale = std::isnan(reach[j]) ? member.rate_scales[j] : member.rate_scales[j] * reach[j];
      // Inside exp() and its kin, a rate that hardly matters is saturated, not large.
      member.rate_scales[j] = nonlinear[j] ? std::min(scale, std::max(3.0, std::abs(rate))) : scale;
      member.weights[j] = 0;
    }
    return reach;
  };

  ConstantFit rough(problem, member, split, by_slopes);
  const double first_cost = rough.cost();
  double last_cost = first_cost;
  for (int pass = 0; pass < std::min<long>(std::ranges::count(nonlinear, true), 2); ++pass)
    for (int j = 0; j < rates; ++j)
      if (nonlinear[j]) rough.scan(j);
  Vector reach = take_over(rough);
  for (int pass = 0; pass < 2 && rates > 0; ++pass) {
    ConstantFit fit(problem, member, split, by_slopes);
    fit.descend();
    last_cost = fit.cost();
    reach = take_over(fit);
  }

  ConstantRates found{member, {}, {reach.begin() + rates, reach.begin() + rates + length(member.parameters)}};
  found.explained = 1 - last_cost / first_cost;
  for (int j = 0; j < rates; ++j)
    found.rate_scales.push_back(nonlinear[j] ? member.rate_scales[j]
                                             : std::hypot(member.rate_offsets[j], member.rate_scales[j]));
  return found;
}

std::vector<double> scan_parameters(const ConstantProblem& problem, const Member& member) {
  ConstantFit fit(problem, member, pilot_runs(length(problem.data.runs), problem.strategy.pilot_runs), false);
  std::vector<double> parameters = member.parameters;
  for (int pass = 0; pass < 2; ++pass)
    for (int p = 0; p < length(parameters); ++p) parameters[p] = fit.scan_parameter(p);
  return parameters;
}

}  // namespace hybridfit
