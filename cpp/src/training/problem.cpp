#include "training/problem.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "prediction/tabulate.hpp"
#include "support/messages.hpp"
#include "training/boots.hpp"
#include "training/defaults.hpp"
#include "training/plugin_lookup.hpp"

namespace hybridfit {
namespace {

std::string activation_named(const Plugins& plugins, const std::string& name) {
  const std::string expression = plugin_named(plugins.activations, name, "activation").expression();
  plugin_formula(expression, "activation", name);
  return expression;
}

const Process& checked(const Process& process, const Settings& settings) {
  check_settings(settings);
  return process;
}

void check_there_is_work(const Equations& equations, const TrainingData& data, const Overview& overview) {
  const Process& process = equations.process;
  if (!equations.has_network() && process.parameters.empty() && equations.fitted_states.empty())
    throw StudyError("There is nothing to fit: add a [network] or [parameters], or use simulate.");
  if (data.runs.empty()) throw DataError("There is no run to train on: test runs do not count.");
  if (process.outputs.empty())
    throw DataError(
        "No state has a column in the data, so there is nothing to compare with. List what was measured "
        "under [outputs].");
  if (overview.samples == 0)
    throw DataError("No output has a sample after the start of a run, so there is nothing to compare with.");
}

void add_warnings(const Problem& problem, Overview& overview) {
  const Equations& equations = problem.equations;
  for (const std::string& output : overview.outputs)
    if (std::ranges::none_of(overview.runs,
                             [&](const RunOverview& run) { return !run.test && run.samples.at(output) > 0; }))
      overview.warnings.push_back(
          text("The output '", output, "' has no samples after the start of a training run."));
  for (int j = 0; j < length(equations.expressions.rates); ++j) {
    Exprs roots = equations.expressions.outputs;
    for (const Exprs& group : equations.expressions.events)
      roots.insert(roots.end(), group.begin(), group.end());
    roots.insert(roots.end(), equations.expressions.balances.begin(), equations.expressions.balances.end());
    if (!equations.graph.uses(roots, equations.layout.rates() + j, equations.layout.rates() + j + 1))
      overview.warnings.push_back(text("No equation uses the network output '",
                                       equations.process.network.outputs[j], "', so it is not fitted."));
  }
  const Split& split = problem.boots[0];
  if (equations.has_network() && split.train.size() + split.valid.size() > problem.data.runs.size())
    overview.warnings.emplace_back(
        "Validation runs were also trained on, so valid_error is too optimistic. That is so with a single "
        "run, and with a ratio of 0 or 1. The default ratio is 1 for three runs or fewer.");
}

}  // namespace

Problem::Problem(const Process& process, const std::vector<Run>& runs, const Settings& given,
                 Plugins given_plugins)
    : plugins(std::move(given_plugins)),
      equations(with_outputs(checked(process, given), runs)),
      data(equations, runs, given, plugins, overview) {
  check_there_is_work(equations, data, overview);
  const int count = length(data.runs);
  structure.layer_sizes = equations.layer_sizes();
  Settings& chosen = overview.settings =
      with_defaults(given, count, weight_count(structure.layer_sizes), overview.samples);
  check_settings(chosen);

  chosen.boots = boot_count(count, *chosen.ratio, *chosen.boots);
  const double starts = static_cast<double>(*chosen.boots) * static_cast<double>(*chosen.starts);
  check_limit(starts, limits::starts, "starts in all (boots times starts)");
  check_limit(static_cast<double>(*chosen.boots), limits::members, "boots");
  boots = equations.has_network() ? draw_boots(count, *chosen.ratio, *chosen.boots, chosen.seed)
                                  : std::vector{all_runs(count)};
  overview.unknowns = static_cast<long>(weight_count(structure.layer_sizes) + process.parameters.size() +
                                        boots[0].train.size() * equations.fitted_states.size());
  overview.budget = chosen.steps * *chosen.iterations *
                    (chosen.learning == Learning::differential && chosen.auto_transition ? 2 : 1);
  check_limit(static_cast<double>(overview.unknowns), limits::weights,
              "weights, parameters and fitted starting values");
  check_limit(starts * 2 * static_cast<double>(chosen.best_models * overview.unknowns), limits::kept_weights,
              "weights in all kept models");

  for (const Split& split : boots) {
    Boot& names = overview.boots.emplace_back();
    for (const int run : split.train) names.train.push_back(data.runs[run].schedule.name);
    for (const int run : split.valid) names.valid.push_back(data.runs[run].schedule.name);
  }
  add_warnings(*this, overview);

  if (equations.has_network()) {
    structure.activation = activation_named(plugins, process.network.activation);
    structure.output_activation = activation_named(plugins, process.network.output_activation);
  }
  pilot = run_pilot(equations, data, chosen, plugins);
  structure.scales = pilot.state_scales;
  structure.duration = data.duration;
}

Unknowns Problem::unknowns(const Split& split) const {
  return {static_cast<int>(weight_count(structure.layer_sizes)), pilot.parameters, pilot.starts,
          length(split.train)};
}

Accuracy Problem::final_accuracy() const {
  Accuracy accuracy{stepping_of(settings().integrator, settings().dt), true, 0, false};
  accuracy.stepping.spare_steps = Stepping().spare_steps;
  return accuracy;
}

}  // namespace hybridfit
