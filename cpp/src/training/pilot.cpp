#include "training/pilot.hpp"

#include <algorithm>
#include <cmath>

#include "expression/compiler.hpp"
#include "hybridfit/errors.hpp"
#include "model/first_samples.hpp"
#include "model/scales.hpp"
#include "simulation/faults.hpp"
#include "training/boots.hpp"
#include "training/hidden_states.hpp"

namespace hybridfit {
namespace {

/// Rates of 0 come first. Where those are not finite, as in a denominator, rates of 1 may be.
void settle_first_rates(const Equations& equations, const RunSet& data, Member& member) {
  const Dynamics dynamics = constant_dynamics(equations, data, state_scales(equations, data, {}), member);
  const auto first_fault = [&]() -> std::optional<std::string> {
    for (const auto* runs : {&data.runs, &data.test_runs})
      for (const SampledRun& run : *runs)
        if (auto fault = fault_on_first_row(dynamics, member, run.schedule)) return fault;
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

std::vector<Table> simulate_samples(const Dynamics& dynamics, const Member& member,
                                    const std::vector<SampledRun>& runs, const Stepping& stepping) {
  std::vector<RunView> views;
  for (const SampledRun& run : runs) views.push_back({&run.schedule, &run.corners});
  return tabulate(dynamics, member, stepping, views);
}

/// A volume that runs dry by a fitted flow may only do so under the first guess.
void check_all_volumes(const Dynamics& dynamics, const Member& member, const std::vector<Run>& given,
                       const RunSet& data, const Stepping& stepping) {
  const Equations& equations = dynamics.equations;
  for (const auto* runs : {&data.runs, &data.test_runs}) {
    const std::vector<Table> tables = simulate_samples(dynamics, member, *runs, stepping);
    for (int r = 0; r < length(tables); ++r)
      if (const auto& emptied = tables[r].emptied;
          emptied &&
          (emptied->firing >= 0 || !equations.is_fitted(equations.expressions.balances[emptied->state])))
        check_volumes(equations, given[(*runs)[r].source], (*runs)[r].schedule, tables[r]);
  }
}

/// Over a whole long record, a rate that swings would average out.
ConstantRates fit_by_simulation(const ConstantProblem& problem, const Cuts& cuts, const Dynamics& unfitted,
                                const Member& member, const Stepping& stepping) {
  if (cuts.empty())
    return fit_constant_rates(
        {problem.equations, problem.data, problem.scales, {}, problem.integrator, problem.strategy}, member);
  RunSet segments = problem.data;
  segments.runs = Segments(problem.data, cuts, all_runs(length(cuts)), unfitted, member, stepping).runs();
  return fit_constant_rates({problem.equations,
                             segments,
                             with_open_signs(problem.scales, problem.data),
                             {},
                             problem.integrator,
                             problem.strategy},
                            member);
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

Pilot run_pilot(const Equations& equations, const std::vector<Run>& runs, const RunSet& data,
                const Cuts& cuts, const Settings& settings, const Plugins& plugins,
                const Strategy& strategy) {
  const Stepping stepping = working_accuracy(equations, settings.integrator, strategy).stepping;
  Pilot pilot;
  Member member = unfitted_member(equations, data);
  settle_first_rates(equations, data, member);
  pilot.state_scales = scales_by_simulation(equations, data, member, settings.integrator);
  const Dynamics unfitted = constant_dynamics(equations, data, pilot.state_scales, member);
  if (!equations.volumes.empty()) check_all_volumes(unfitted, member, runs, data, stepping);
  std::vector<const Schedule*> schedules;
  for (const SampledRun& run : data.runs) schedules.push_back(&run.schedule);
  pilot.initial = nominal_initial(unfitted, member, schedules);
  try {
    pilot.slopes = find_slopes(unfitted, member, data, plugins);
  } catch (const StudyError&) {
    if (settings.learning == Learning::differential) throw;
  }

  const ConstantProblem problem{equations,           data,    pilot.state_scales, pilot.slopes,
                                settings.integrator, strategy};
  pilot.slopes_guide = !pilot.slopes.empty();
  if (pilot.slopes_guide) {
    pilot.constant = fit_constant_rates(problem, member);
    pilot.slopes_guide = !equations.has_network() || pilot.constant.explained >= strategy.least_explained ||
                         amplification(equations, member, pilot.slopes) < strategy.largest_amplification;
  }
  if (!pilot.slopes_guide) pilot.constant = fit_by_simulation(problem, cuts, unfitted, member, stepping);
  member = pilot.constant.member;
  pilot.scanned_parameters = equations.has_network() ? member.parameters : scan_parameters(problem, member);
  if (!equations.has_network()) return pilot;

  std::vector<bool> measured;
  for (int i = 0; i < equations.state_count(); ++i) measured.push_back(data.is_measured(i));
  // Constant rates would take a state that nobody measures far astray over a long record.
  std::vector<SampledRun> segments;
  if (cuts.empty() || !std::ranges::count(measured, false)) {
    pilot.state_scales = scales_by_simulation(equations, data, member, settings.integrator);
  } else {
    pilot.state_scales = with_open_signs(pilot.state_scales, data);
    segments = fitted_segments(problem, cuts, member);
  }
  const std::vector<SampledRun>& parts = segments.empty() ? data.runs : segments;
  const std::vector<Table> tables = simulate_samples(
      constant_dynamics(equations, data, pilot.state_scales, member), member, parts, stepping);
  if (!segments.empty()) pilot.state_scales = scales_from(equations, data, tables);

  Formula formula(equations.graph, equations.expressions.network_inputs, equations.layout.size);
  for (int k = 0; k < length(parts); ++k) {
    if (k == 0 || parts[k].source != parts[k - 1].source)
      pilot.network_inputs.emplace_back(equations.expressions.network_inputs.size());
    for (int i = 0; const std::vector<double>& values :
                    network_inputs_of(equations, parts[k], tables[k], measured, member, formula))
      std::ranges::copy(values, std::back_inserter(pilot.network_inputs.back()[i++]));
  }
  return pilot;
}

}  // namespace hybridfit
