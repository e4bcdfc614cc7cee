#include "training/pilot.hpp"

#include <algorithm>
#include <cmath>

#include "expression/compiler.hpp"
#include "hybridfit/errors.hpp"
#include "prediction/tabulate.hpp"
#include "support/statistics.hpp"
#include "training/constant_fit.hpp"

namespace hybridfit {
namespace {

std::vector<Table> simulate_samples(const Dynamics& dynamics, const Member& member, const TrainingData& data,
                                    Integrator integrator) {
  std::vector<Itinerary> runs;
  for (const SampledRun& run : data.runs) runs.push_back({&run.schedule, run.corners});
  return tabulate(dynamics, member, working_accuracy(dynamics.equations, integrator).stepping, runs);
}

/// Rates of 0 come first. Where those are not finite, as in a denominator, rates of 1 may be.
void settle_first_rates(const Equations& equations, const TrainingData& data,
                        const std::vector<StateScale>& scales, Member& member) {
  const Dynamics dynamics = constant_dynamics(equations, data, scales, member);
  const auto first_fault = [&]() -> std::optional<std::string> {
    for (const SampledRun& run : data.runs)
      if (auto fault = fault_at_start(dynamics, member, run.schedule)) return fault;
    for (const Schedule& schedule : data.test_runs)
      if (auto fault = fault_at_start(dynamics, member, schedule)) return fault;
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

Transform transform_of(const Parameter& parameter) {
  Transform transform{std::abs(parameter.start), false, parameter.min.value_or(-kInfinity),
                      parameter.max.value_or(kInfinity)};
  transform.logarithmic = parameter.start > 0 && transform.min >= 0;
  if (parameter.start == 0) transform.scale = 1;
  return transform;
}

/// States that are measured count only where they are sampled; the others come from the pilot's simulation.
std::vector<std::vector<double>> network_inputs_of(const Equations& equations, const SampledRun& run,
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
      variables[equations.signals[s].slot] = run.schedule.curves[s].at(time);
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

Member first_guess(const Equations& equations, const TrainingData& data) {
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
    for (const SampledRun& run : data.runs) guesses.add(guess_start(equations, run, state));
    member.starts.push_back(guesses.mean);
  }
  return member;
}

Vector first_values(const Equations& equations, const TrainingData& data, const Unknowns& unknowns,
                    const Split& split, const std::vector<double>& parameters) {
  Vector values = Vector::Zero(unknowns.size());
  int at = unknowns.weights;
  const auto put = [&](double value) { values[at] = unknowns.transform(at).unknown(value), ++at; };
  for (const double parameter : parameters) put(parameter);
  for (int k = 0; k < unknowns.runs; ++k)
    for (const int state : equations.fitted_states)
      put(guess_start(equations, data.runs[split.train[k]], state));
  return values;
}

std::vector<StateScale> scales_by_simulation(const Equations& equations, const TrainingData& data,
                                             const Member& member, Integrator integrator) {
  std::vector<StateScale> scales = state_scales(equations, data, {});
  bool all_measured = true;
  for (int i = 0; i < equations.state_count(); ++i) all_measured &= is_measured(data.runs, i);
  if (all_measured) return scales;

  std::vector<Itinerary> runs;
  for (const SampledRun& run : data.runs) {
    std::vector<double> reports;
    for (int k = 1; k <= 64; ++k)
      reports.push_back(std::lerp(run.schedule.times.front(), run.schedule.times.back(), square(k / 64.0)));
    runs.push_back({&run.schedule, grid_through_corners(equations, run.schedule, reports)});
  }
  Stepping stepping = working_accuracy(equations, integrator).stepping;
  stepping.largest_state = Stepping().largest_state;
  // The first simulation controls its error by guessed sizes, so a second one checks it.
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<double> peaks(scales.size());
    for (const Table& table :
         tabulate(constant_dynamics(equations, data, scales, member), member, stepping, runs))
      for (int i = 0; i < length(peaks); ++i)
        peaks[i] = std::max(peaks[i], std::abs(table.diverged_at ? table.values(0, i)
                                                                 : table.values.col(i).abs().maxCoeff()));
    scales = state_scales(equations, data, peaks);
  }
  return scales;
}

Pilot run_pilot(const Equations& equations, const TrainingData& data, const Settings& settings,
                const Plugins& plugins) {
  Pilot pilot;
  Member member = first_guess(equations, data);
  settle_first_rates(equations, data, state_scales(equations, data, {}), member);
  pilot.state_scales = scales_by_simulation(equations, data, member, settings.integrator);
  for (const Parameter& parameter : equations.process.parameters)
    pilot.parameters.push_back(transform_of(parameter));
  for (int j = 0; j < length(member.starts); ++j) {
    const StateScale& scale = pilot.state_scales[equations.fitted_states[j]];
    pilot.starts.push_back({std::max(std::abs(member.starts[j]), 0.01 * scale.size), false,
                            scale.guard == Guard::none ? -kInfinity : 0});
  }
  try {
    pilot.comparisons = find_comparisons(constant_dynamics(equations, data, pilot.state_scales, member),
                                         member, data.runs, plugins);
  } catch (const StudyError&) {
    if (settings.learning == Learning::differential) throw;
  }
  fit_rates(equations, data, settings.integrator, member, pilot);
  pilot.scanned_parameters = member.parameters;
  if (!equations.has_network()) {
    scan_parameters(equations, data, settings.integrator, member, pilot);
    return pilot;
  }

  pilot.state_scales = scales_by_simulation(equations, data, member, settings.integrator);
  const Dynamics dynamics = constant_dynamics(equations, data, pilot.state_scales, member);
  std::vector<bool> measured;
  for (int i = 0; i < equations.state_count(); ++i) measured.push_back(is_measured(data.runs, i));
  Formula formula(equations.graph, equations.expressions.network_inputs, equations.layout.size);
  const std::vector<Table> tables = simulate_samples(dynamics, member, data, settings.integrator);
  for (int run = 0; run < length(tables); ++run)
    pilot.network_inputs.push_back(
        network_inputs_of(equations, data.runs[run], tables[run], measured, member, formula));
  return pilot;
}

}  // namespace hybridfit
