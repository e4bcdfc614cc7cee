#include "training/pilot.hpp"

#include <algorithm>
#include <cmath>

#include "expression/compiler.hpp"
#include "fitting/levenberg_marquardt.hpp"
#include "hybridfit/errors.hpp"
#include "prediction/tabulate.hpp"
#include "support/statistics.hpp"
#include "training/boots.hpp"

namespace hybridfit {
namespace {

constexpr int kPilotRuns = 2 * kLanes;

/// A network of biases alone. Fading would hide how large a consumption rate has to be.
Dynamics constant_dynamics(const Equations& equations, const Evidence& evidence,
                           std::vector<StateScale> scales, const Member& member) {
  Structure structure{.layer_sizes = {}, .scales = std::move(scales), .duration = evidence.duration};
  if (equations.has_network()) structure.layer_sizes = {0, length(member.weights)};
  return Dynamics(equations, without_fading(equations, structure), member);
}

std::vector<Table> simulate_samples(const Dynamics& dynamics, const Member& member, const Evidence& evidence,
                                    Integrator integrator) {
  std::vector<Itinerary> runs;
  for (const Experiment& run : evidence.runs) runs.push_back({&run.course, run.corners});
  return tabulate(dynamics, member, working_accuracy(dynamics.equations, integrator).stepping, runs);
}

/// Rates of 0 come first. Where those are not finite, as in a denominator, rates of 1 may be.
void settle_first_rates(const Equations& equations, const Evidence& evidence,
                        const std::vector<StateScale>& scales, Member& member) {
  const Dynamics dynamics = constant_dynamics(equations, evidence, scales, member);
  const auto first_fault = [&]() -> std::optional<std::string> {
    for (const Experiment& run : evidence.runs)
      if (auto fault = fault_at_start(dynamics, member, run.course)) return fault;
    for (const Course& course : evidence.test_runs)
      if (auto fault = fault_at_start(dynamics, member, course)) return fault;
    return std::nullopt;
  };
  const auto fault = first_fault();
  if (!fault) return;
  for (const double rate : {1.0, 0.5}) {
    std::ranges::fill(member.weights, rate);
    if (!first_fault()) return;
  }
  throw DataError(*fault);
}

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
  ConstantFit(const Equations& equations, const Evidence& evidence, const Pilot& pilot, const Member& member,
              Integrator integrator, bool by_slopes = true)
      : dynamics_(constant_dynamics(equations, evidence, pilot.state_scales, member)),
        split_(spread_sample(length(evidence.runs))),
        unknowns_{length(member.weights), pilot.parameters, pilot.starts, length(split_.train)},
        objective_(pilot.comparisons.empty() || !by_slopes
                       ? Objective(dynamics_, unknowns_, evidence.runs, split_,
                                   working_accuracy(equations, integrator), nullptr, evidence.spreads)
                       : Objective(dynamics_, unknowns_, pilot.comparisons, split_, nullptr)),
        values_(first_values(equations, evidence, unknowns_, split_, member.parameters)),
        samples_per_output_(objective_.counts().train / length(evidence.spreads)) {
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

Transform transform_of(const Parameter& parameter) {
  Transform transform{std::abs(parameter.start), false, parameter.min.value_or(-kInfinity),
                      parameter.max.value_or(kInfinity)};
  transform.logarithmic = parameter.start > 0 && transform.min >= 0;
  if (parameter.start == 0) transform.scale = 1;
  return transform;
}

/// Leaves the constant rates as the member's offsets.
void fit_rates(const Equations& equations, const Evidence& evidence, Integrator integrator, Member& member,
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

  ConstantFit rough(equations, evidence, pilot, member, integrator);
  for (int j = 0; j < rates; ++j) rough.value(j) = member.weights[j];
  for (int pass = 0; pass < std::min<long>(std::ranges::count(nonlinear, true), 2); ++pass)
    for (int j = 0; j < rates; ++j)
      if (nonlinear[j]) rough.scan(j);
  Vector reach = take_over(rough);
  for (int pass = 0; pass < 2 && rates > 0; ++pass) {
    ConstantFit fit(equations, evidence, pilot, member, integrator);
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

/// States that are measured count only where they are sampled; the others come from the pilot's simulation.
std::vector<std::vector<double>> network_inputs_of(const Equations& equations, const Experiment& run,
                                                   const Table& table, const std::vector<bool>& measured,
                                                   const Member& member, Formula& formula) {
  const Layout& layout = equations.layout;
  const int first = table_layout(equations).network_inputs;
  std::vector<std::vector<double>> sampled(equations.expressions.network_inputs.size());
  std::vector<double> variables(layout.size);
  std::ranges::copy(member.parameters, variables.begin() + layout.parameters);
  for (int k = 0; k < length(run.samples.times); ++k) {
    const double time = variables[layout.time] = run.samples.times[k];
    for (int i = 0; i < layout.states; ++i)
      variables[i] = measured[i] && k > 0 ? value_at(run.samples.states[i], time) : table.values(k, i);
    for (int s = 0; s < length(equations.signals); ++s)
      variables[equations.signals[s].slot] = run.course.curves[s].at(time);
    const std::vector<double> values = formula(variables);
    for (int i = 0; i < length(values); ++i)
      if (std::isfinite(values[i])) sampled[i].push_back(values[i]);
  }
  // An input made of states that are never sampled together is only known from the simulation.
  for (int i = 0; i < length(sampled); ++i)
    for (int k = 1, count = length(sampled[i]); count <= 1 && k < table.values.rows(); ++k)
      if (std::isfinite(table.values(k, first + i)) &&
          equations.graph[equations.expressions.network_inputs[i]].variable < 0)
        sampled[i].push_back(table.values(k, first + i));
  return sampled;
}

}  // namespace

Accuracy working_accuracy(const Equations& equations, Integrator integrator) {
  return {{.method = integrator,
           .tolerance = equations.has_network() ? 0.01 : 1e-4,
           .spare_steps = 20'000,
           .largest_state = 1e20},
          false};
}

Member first_guess(const Equations& equations, const Evidence& evidence) {
  Member member;
  const std::size_t rates = equations.expressions.rates.size();
  member.weights.assign(rates, 0);
  member.rate_offsets.assign(rates, 0);
  member.rate_scales.assign(rates, 1);
  for (const Parameter& parameter : equations.process.parameters)
    member.parameters.push_back(parameter.start);
  member.parameter_errors.assign(member.parameters.size(), kMissing);
  for (const int state : equations.fitted_states) {
    Moments guesses;
    for (const Experiment& run : evidence.runs) guesses.add(guess_start(equations, run, state));
    member.starts.push_back(guesses.mean);
  }
  return member;
}

Vector first_values(const Equations& equations, const Evidence& evidence, const Unknowns& unknowns,
                    const Split& split, const std::vector<double>& parameters) {
  Vector values = Vector::Zero(unknowns.size());
  int at = unknowns.weights;
  const auto put = [&](double value) { values[at] = unknowns.transform(at).unknown(value), ++at; };
  for (const double parameter : parameters) put(parameter);
  for (int k = 0; k < unknowns.runs; ++k)
    for (const int state : equations.fitted_states)
      put(guess_start(equations, evidence.runs[split.train[k]], state));
  return values;
}

std::vector<StateScale> scales_by_simulation(const Equations& equations, const Evidence& evidence,
                                             const Member& member, Integrator integrator) {
  std::vector<StateScale> scales = state_scales(equations, evidence, {});
  bool all_measured = true;
  for (int i = 0; i < equations.state_count(); ++i) all_measured &= is_measured(evidence.runs, i);
  if (all_measured) return scales;

  std::vector<Itinerary> runs;
  for (const Experiment& run : evidence.runs) {
    std::vector<double> reports;
    for (int k = 1; k <= 64; ++k)
      reports.push_back(std::lerp(run.course.times.front(), run.course.times.back(), square(k / 64.0)));
    runs.push_back({&run.course, route_through_corners(equations, run.course, reports)});
  }
  Stepping stepping = working_accuracy(equations, integrator).stepping;
  stepping.largest_state = Stepping().largest_state;
  // The first simulation controls its error by guessed sizes, so a second one checks it.
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<double> peaks(scales.size());
    for (const Table& table :
         tabulate(constant_dynamics(equations, evidence, scales, member), member, stepping, runs))
      for (int i = 0; i < length(peaks); ++i)
        peaks[i] = std::max(peaks[i], std::abs(table.diverged_at ? table.values(0, i)
                                                                 : table.values.col(i).abs().maxCoeff()));
    scales = state_scales(equations, evidence, peaks);
  }
  return scales;
}

Pilot run_pilot(const Equations& equations, const Evidence& evidence, const Settings& settings,
                const Plugins& plugins) {
  Pilot pilot;
  Member member = first_guess(equations, evidence);
  settle_first_rates(equations, evidence, state_scales(equations, evidence, {}), member);
  pilot.state_scales = scales_by_simulation(equations, evidence, member, settings.integrator);
  for (const Parameter& parameter : equations.process.parameters)
    pilot.parameters.push_back(transform_of(parameter));
  for (int j = 0; j < length(member.starts); ++j) {
    const StateScale& scale = pilot.state_scales[equations.fitted_states[j]];
    pilot.starts.push_back({std::max(std::abs(member.starts[j]), 0.01 * scale.size), false,
                            scale.guard == Guard::none ? -kInfinity : 0});
  }
  try {
    pilot.comparisons = find_comparisons(constant_dynamics(equations, evidence, pilot.state_scales, member),
                                         member, evidence.runs, plugins);
  } catch (const StudyError&) {
    if (settings.learning == Learning::differential) throw;
  }
  fit_rates(equations, evidence, settings.integrator, member, pilot);
  pilot.scanned_parameters = member.parameters;
  if (!equations.has_network()) {
    ConstantFit fit(equations, evidence, pilot, member, settings.integrator, false);
    for (int pass = 0; pass < 2; ++pass)
      for (int p = 0; p < length(member.parameters); ++p)
        pilot.scanned_parameters[p] = fit.scan_parameter(p, pilot.parameters[p]);
  }
  if (equations.has_network())
    pilot.state_scales = scales_by_simulation(equations, evidence, member, settings.integrator);

  const Dynamics dynamics = constant_dynamics(equations, evidence, pilot.state_scales, member);

  if (!equations.has_network()) return pilot;

  std::vector<bool> measured;
  for (int i = 0; i < equations.state_count(); ++i) measured.push_back(is_measured(evidence.runs, i));
  Formula formula(equations.graph, equations.expressions.network_inputs, equations.layout.size);
  const std::vector<Table> tables = simulate_samples(dynamics, member, evidence, settings.integrator);
  for (int run = 0; run < length(tables); ++run)
    pilot.network_inputs.push_back(
        network_inputs_of(equations, evidence.runs[run], tables[run], measured, member, formula));
  return pilot;
}

}  // namespace hybridfit
