#include "training/problem.hpp"

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "model/scales.hpp"
#include "simulation/fixed_steps.hpp"
#include "support/check_settings.hpp"
#include "support/plugin_lookup.hpp"
#include "training/boots.hpp"
#include "training/defaults.hpp"
#include "training/overview.hpp"

namespace hybridfit {
namespace {

std::string activation_named(const Plugins& plugins, const std::string& name) {
  const std::string expression = plugin_named(plugins.activations, name, "activation").expression();
  Formula::of_plugin(expression, "activation", name);
  return expression;
}

const Process& checked(const Process& process, const Settings& settings) {
  check_settings(settings);
  return process;
}

void check_there_is_data(const Process& process, const RunSet& data, const Overview& overview) {
  if (data.runs.empty()) throw DataError("There is no run to train on: test runs do not count.");
  if (process.outputs.empty())
    throw DataError(
        "No state has a column in the data, so there is nothing to compare with. List what was measured "
        "under [outputs].");
  if (overview.samples == 0)
    throw DataError("No output has a sample after the start of a run, so there is nothing to compare with.");
}

}  // namespace

Problem::Problem(const Process& process, const std::vector<Run>& runs, const Settings& given,
                 Plugins given_plugins)
    : strategy(given.strategy),
      plugins(std::move(given_plugins)),
      equations(completed(checked(process, given), runs)),
      data(equations, runs, plugins, overview.warnings, given.error_evaluation) {
  for (const auto* list : {&data.runs, &data.test_runs})
    for (const SampledRun& run : *list) check_step_count(run.schedule, given.dt);
  overview.settings = given;
  describe_data(process, equations, runs, data, overview);
  structure.layer_sizes = equations.layer_sizes();
  structure.duration = data.duration;
  if (!has_unknowns()) {
    structure.scales = state_scales(equations, data, {});
    describe_signs(equations, structure, unfitted_member(equations, data), overview);
    return;
  }

  check_there_is_data(equations.process, data, overview);
  cuts = find_cuts(equations, data, strategy);
  plan_boots(given);
  describe_boots(equations, data, boots, overview);
  if (equations.has_network()) {
    structure.activation = activation_named(plugins, process.network.activation);
    structure.output_activation = activation_named(plugins, process.network.output_activation);
  }
  pilot = run_pilot(equations, runs, data, cuts, settings(), plugins, strategy);
  structure.scales = pilot.state_scales;
  describe_signs(equations, structure, pilot.constant.member, overview);
}

void Problem::plan_boots(const Settings& given) {
  const int count = length(data.runs);
  const long weights = weight_count(structure.layer_sizes);
  const double ratio = given.ratio.value_or(strategy.stretch_ratio);
  overview.holds_out_stretches = weights > 0 && !cuts.empty() && count <= strategy.runs_too_few_to_hold_out &&
                                 ratio > 0 && ratio < 1 && (1 - ratio) * count < 0.99;
  Settings& chosen = overview.settings = with_defaults(given, count,
                                                       overview.holds_out_stretches ? Records::few_and_lengthy
                                                       : cuts.empty()               ? Records::brief
                                                                                    : Records::lengthy,
                                                       weights, overview.samples, strategy);
  check_settings(chosen);
  if (!overview.holds_out_stretches) chosen.boots = boot_count(count, *chosen.ratio, *chosen.boots);
  const double starts = static_cast<double>(*chosen.boots) * static_cast<double>(*chosen.starts);
  check_limit(starts, limits::starts, "starts in all (boots times starts)");
  check_limit(static_cast<double>(*chosen.boots), limits::members, "boots");
  boots = overview.holds_out_stretches ? stretch_boots(data, cuts, *chosen.ratio, *chosen.boots, strategy)
          : equations.has_network()    ? draw_boots(count, *chosen.ratio, *chosen.boots, chosen.seed)
                                       : std::vector{all_runs(count)};
  groupings.keep_in_training(boots);
  groupings.describe(data, overview);
  const long shared = weights + length(equations.process.parameters);
  overview.unknowns = shared + static_cast<long>(boots[0].train.size() * equations.fitted_states.size());
  overview.budget = chosen.steps * *chosen.iterations *
                    (chosen.learning == Learning::differential && chosen.auto_transition ? 2 : 1);
  check_limit(starts * 2 * static_cast<double>(chosen.best_models * shared), limits::kept_weights,
              "weights in all kept models");
  for (const Decision& decision : chosen_settings(given, chosen)) overview.decisions.push_back(decision);
}

Accuracy Problem::working_accuracy() const {
  Accuracy accuracy = hybridfit::working_accuracy(equations, settings().integrator, strategy);
  if (!cuts.empty())
    accuracy.stepping.tolerance = std::min(accuracy.stepping.tolerance, strategy.long_tolerance);
  return accuracy;
}

Accuracy Problem::final_accuracy() const {
  Accuracy accuracy{stepping_of(settings().integrator, settings().dt), true, false};
  accuracy.stepping.spare_steps = Stepping().spare_steps;
  return accuracy;
}

}  // namespace hybridfit
