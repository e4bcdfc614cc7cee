#include "training/constant_fit.hpp"

#include <algorithm>
#include <cmath>

#include "fitting/levenberg_marquardt.hpp"

namespace hybridfit {
namespace {

constexpr int kPilotRuns = 2 * kLanes;

std::vector<bool> nonlinear_rates(const Equations& equations) {
  Graph graph = equations.graph;
  Exprs roots = equations.expressions.balances;
  roots.insert(roots.end(), equations.expressions.outputs.begin(), equations.expressions.outputs.end());
  std::vector<bool> nonlinear;
  for (int rate = equations.layout.rates(); length(nonlinear) < length(equations.expressions.rates); ++rate)
    nonlinear.push_back(graph.uses(graph.derivatives(roots, rate), rate, rate + 1));
  return nonlinear;
}

/// The fit of constant rates to some of the runs, each output counting by its spread.
class ConstantFit {
 public:
  /// A rate is member.rate_offsets + member.rate_scales * its unknown. Parameters and starts stay at their
  /// guesses.
  ConstantFit(const Equations& equations, const TrainingData& data, const Pilot& pilot, const Member& member,
              Integrator integrator, bool by_slopes)
      : dynamics_(constant_dynamics(equations, data, pilot.state_scales, member)),
        split_(spread_sample(length(data.runs))),
        unknowns_{length(member.weights), pilot.parameters, pilot.starts, length(split_.train)},
        objective_(!by_slopes ? Objective(dynamics_, unknowns_, data.runs, split_,
                                          working_accuracy(equations, integrator), nullptr, data.spreads)
                              : Objective(dynamics_, unknowns_, pilot.comparisons, split_, nullptr)),
        values_(first_values(equations, data, unknowns_, split_, member.parameters)),
        samples_per_output_(objective_.counts().train / length(data.spreads)) {
    for (int p = 0; p < length(unknowns_.parameters); ++p)
      unknowns_.parameters[p].min = unknowns_.parameters[p].max = member.parameters[p];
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
      costs.push_back(objective_.evaluate(values_, 1.2 * least).train);
      least = std::min(least, costs.back());
    }
    values_[rate] = candidates[std::ranges::find_if(costs, [&](double cost) { return cost <= 1.2 * least; }) -
                               costs.begin()];
  }

  void descend() {
    Random random{};
    const WeightDecay gentle({0, unknowns_.weights}, unknowns_.size(), 1e-3 * samples_per_output_, false);
    LevenbergMarquardt optimiser(objective_, gentle, true, random);
    if (!optimiser.restart(values_)) return;
    for (int iteration = 0, slow = 0; iteration < 40 && slow < 2; ++iteration) {
      const double before = optimiser.costs().train;
      if (!optimiser.iterate()) break;
      slow = optimiser.costs().train > 0.99 * before ? slow + 1 : 0;
    }
    values_ = optimiser.values();
  }

  /// Tries one parameter over many orders of magnitude, and moves it only if that more than halves the cost.
  double scan_parameter(int p, const Transform& bounds) {
    Transform& held = unknowns_.parameters[p];
    const double start = held.min;
    double best = start, least = objective_.evaluate(values_).train / 2;
    for (int decades = 1; decades <= 8 && start != 0; ++decades) {
      for (const int sign : {-1, 1}) {
        held.min = held.max = std::clamp(start * std::pow(10, sign * decades), bounds.min, bounds.max);
        if (const double cost = objective_.evaluate(values_, least).train; cost < least)
          least = 0.8 * cost, best = held.min;
      }
    }
    return held.min = held.max = best;
  }

  /// For each unknown, the change that moves one output by its spread. NaN where nothing moves.
  Vector reach() {
    if (std::isinf(objective_.evaluate(values_).train)) return Vector::Constant(values_.size(), kMissing);
    const auto sums = NormalEquations::make(unknowns_, true);
    Random random{};
    objective_.linearise(*sums, random);
    const Eigen::ArrayXd reach = (samples_per_output_ / sums->curvature_diagonal().array()).sqrt();
    return (reach.isFinite() && reach > 0).select(reach, kMissing);
  }

  double& value(int rate) { return values_[rate]; }

 private:
  static Split spread_sample(int runs) {
    Split split;
    for (int k = 0, count = std::min(runs, kPilotRuns); k < count; ++k)
      split.train.push_back(static_cast<int>(static_cast<long>(k) * runs / count));
    return split;
  }

  Dynamics dynamics_;
  Split split_;
  Unknowns unknowns_;
  Objective objective_;
  Vector values_;
  double samples_per_output_;
};

}  // namespace

Dynamics constant_dynamics(const Equations& equations, const TrainingData& data,
                           std::vector<StateScale> scales, const Member& member) {
  Structure structure{.layer_sizes = {}, .scales = std::move(scales), .duration = data.duration};
  if (equations.has_network()) structure.layer_sizes = {0, length(member.weights)};
  return Dynamics(equations, without_fading(equations, structure), member);
}

void fit_rates(const Equations& equations, const TrainingData& data, Integrator integrator, Member& member,
               Pilot& pilot) {
  const int rates = length(member.weights);
  const std::vector<bool> nonlinear = nonlinear_rates(equations);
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

  // Slopes are the safer guide, but they need not show every rate: one may act only in an event.
  const auto slopes_show_all_rates = [&] {
    ConstantFit fit(equations, data, pilot, member, integrator, true);
    for (int j = 0; j < rates; ++j) fit.value(j) = 0.3;
    return !fit.reach().head(rates).hasNaN();
  };
  const bool by_slopes = !pilot.comparisons.empty() && slopes_show_all_rates();

  ConstantFit rough(equations, data, pilot, member, integrator, by_slopes);
  for (int j = 0; j < rates; ++j) rough.value(j) = member.weights[j];
  for (int pass = 0; pass < std::min<long>(std::ranges::count(nonlinear, true), 2); ++pass)
    for (int j = 0; j < rates; ++j)
      if (nonlinear[j]) rough.scan(j);
  Vector reach = take_over(rough);
  for (int pass = 0; pass < 2 && rates > 0; ++pass) {
    ConstantFit fit(equations, data, pilot, member, integrator, by_slopes);
    fit.descend();
    reach = take_over(fit);
  }

  pilot.rates = member.rate_offsets;
  for (int j = 0; j < rates; ++j)
    pilot.rate_scales.push_back(nonlinear[j] ? member.rate_scales[j]
                                             : std::hypot(pilot.rates[j], member.rate_scales[j]));
  for (int p = 0; p < length(pilot.parameters); ++p)
    if (member.parameters[p] == 0 && !std::isnan(reach[rates + p]))
      pilot.parameters[p].scale = reach[rates + p];
}

void scan_parameters(const Equations& equations, const TrainingData& data, Integrator integrator,
                     const Member& member, Pilot& pilot) {
  ConstantFit fit(equations, data, pilot, member, integrator, false);
  for (int pass = 0; pass < 2; ++pass)
    for (int p = 0; p < length(member.parameters); ++p)
      pilot.scanned_parameters[p] = fit.scan_parameter(p, pilot.parameters[p]);
}

}  // namespace hybridfit
