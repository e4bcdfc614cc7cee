#include "training/problem.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "prediction/tabulate.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"
#include "training/boots.hpp"
#include "training/defaults.hpp"

namespace hybridfit {
namespace {

template <class Plugin>
const Plugin& plugin_named(const std::map<std::string, std::shared_ptr<const Plugin>>& plugins,
                           const std::string& name, const char* kind) {
  const auto found = plugins.find(name);
  if (found == plugins.end() || !found->second)
    throw PluginError(text("No ", kind, " called '", name, "' was given."));
  return *found->second;
}

Formula plugin_formula(const std::string& expression, const char* kind, const std::string& name) {
  try {
    return Formula::of_x(expression, text("The ", kind, " '", name, "'"));
  } catch (const StudyError& error) {
    throw PluginError(error.what());
  }
}

std::string activation_named(const Plugins& plugins, const std::string& name) {
  const std::string expression = plugin_named(plugins.activations, name, "activation").expression();
  plugin_formula(expression, "activation", name);
  return expression;
}

const Process& checked(const Process& process, const Settings& settings) {
  check_settings(settings);
  return process;
}

void check_there_is_work(const Equations& equations, const Evidence& evidence, const Overview& overview) {
  const Process& process = equations.process;
  if (!equations.has_network() && process.parameters.empty() && equations.fitted_states.empty())
    throw StudyError("There is nothing to fit: add a [network] or [parameters], or use simulate.");
  if (evidence.runs.empty()) throw DataError("There is no run to train on: test runs do not count.");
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
  if (equations.has_network() && split.train.size() + split.valid.size() > problem.evidence.runs.size())
    overview.warnings.emplace_back(
        "Validation runs were also trained on, so valid_error is too optimistic. That is so with a single "
        "run, and with a ratio of 0 or 1.");
}

struct OutputScale {
  double offset, scale, bias;
};

/// A linear output is centred on the pilot's rate. Any other keeps its zero, so that one that is never
/// negative gives a rate of one sign, and its scale leaves room for rates several times the typical one.
OutputScale scale_output(const std::string& activation, double rate, double variation) {
  Formula f = Formula::of_x(activation, "The output activation");
  const auto value = [&](double x) { return f({x})[0]; };
  if (value(1) == 1 && value(-1) == -1 && value(20) == 20) return {rate, variation, 0};

  const bool bounded =
      std::abs(value(40))<1.1 * std::abs(value(20)), one_sign = value(-3)> - 0.2 * std::abs(value(3));
  const double size = std::max(std::abs(rate), variation);
  OutputScale best{
      0, (bounded ? 5 / std::abs(value(20)) : 1) * size * (one_sign && rate < -0.05 * size ? -1 : 1), 0};
  double nearest = kInfinity;
  for (double bias = -3; bias <= 3; bias += 0.1)
    if (const double miss = std::abs(best.scale * value(bias) - rate);
        miss < nearest && f({bias})[1] > 0.02 && f({bias - 0.05})[1] > 0)
      nearest = miss, best.bias = bias;
  return best;
}

}  // namespace

Problem::Problem(const Process& process, const std::vector<Run>& runs, const Settings& given,
                 Plugins given_plugins)
    : plugins(std::move(given_plugins)),
      equations(with_outputs(checked(process, given), runs)),
      evidence(equations, runs, given, plugins, overview) {
  check_there_is_work(equations, evidence, overview);
  const int count = length(evidence.runs);
  structure.layer_sizes = equations.layer_sizes();
  Settings& chosen = overview.settings =
      with_defaults(given, count, weight_count(structure.layer_sizes), overview.samples);
  check_settings(chosen);

  boots = equations.has_network()
              ? draw_boots(count, *chosen.ratio, std::min(*chosen.boots, limits::starts + 1), chosen.seed)
              : std::vector{all_runs(count)};
  chosen.boots = length(boots);
  const double starts = static_cast<double>(*chosen.boots) * static_cast<double>(*chosen.starts);
  overview.unknowns = static_cast<long>(weight_count(structure.layer_sizes) + process.parameters.size() +
                                        boots[0].train.size() * equations.fitted_states.size());
  overview.budget = chosen.steps * *chosen.iterations *
                    (chosen.learning == Learning::differential && chosen.auto_transition ? 2 : 1);
  check_limit(starts, limits::starts, "starts in all (boots times starts)");
  check_limit(length(boots), limits::members, "boots");
  check_limit(static_cast<double>(overview.unknowns), limits::weights,
              "weights, parameters and fitted starting values");
  check_limit(starts * 2 * static_cast<double>(chosen.best_models * overview.unknowns), limits::kept_weights,
              "weights in all kept models");

  for (const Split& split : boots) {
    Boot& names = overview.boots.emplace_back();
    for (const int run : split.train) names.train.push_back(evidence.runs[run].course.name);
    for (const int run : split.valid) names.valid.push_back(evidence.runs[run].course.name);
  }
  add_warnings(*this, overview);

  if (equations.has_network()) {
    structure.activation = activation_named(plugins, process.network.activation);
    structure.output_activation = activation_named(plugins, process.network.output_activation);
  }
  pilot = run_pilot(equations, evidence, chosen, plugins);
  structure.scales = pilot.state_scales;
  structure.duration = evidence.duration;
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

BootSetup::BootSetup(const Problem& problem, Split runs)
    : split(std::move(runs)), layer_sizes(problem.structure.layer_sizes) {
  const Network& network = problem.equations.process.network;
  for (int i = 0; i < length(network.inputs); ++i) {
    std::vector<double> values;
    for (const int run : split.train)
      values.insert(values.end(), problem.pilot.network_inputs[run][i].begin(),
                    problem.pilot.network_inputs[run][i].end());
    if (values.empty())
      throw DataError(text("The network input '", network.inputs[i], "' is not finite at any sample."));
    const std::string& name = network.scalers[network.scalers.size() == 1 ? 0 : i];
    try {
      blank.scalers.push_back(plugin_named(problem.plugins.scalers, name, "scaler").expression(values));
    } catch (const PluginError& error) {
      throw PluginError(text("Network input '", network.inputs[i], "': ", error.what()));
    }
    Formula scaler = plugin_formula(blank.scalers.back(), "scaler", name);
    Moments scaled;
    for (std::size_t k = 0; k < values.size(); k += values.size() / 500 + 1) {
      const double value = scaler({values[k]})[0];
      if (!std::isfinite(value))
        throw PluginError(text("The scaler '", name, "' gives ", value, " for the value ", values[k],
                               " of the network input '", network.inputs[i], "'."));
      scaled.add(value);
    }
    // Where the boot's runs hardly vary an input that others do, the network must not blow that noise up.
    Moments everywhere;
    for (const auto& run : problem.pilot.network_inputs)
      for (std::size_t k = 0; k < run[i].size(); k += run[i].size() / 8 + 1)
        everywhere.add(scaler({run[i][k]})[0]);
    if (everywhere.variance() > 16 * scaled.variance() && everywhere.variance() > 1e-12) {
      blank.scalers.back() =
          text("((", blank.scalers.back(), ") - ", scaled.mean, ") / ", everywhere.spread());
      scaled = {};
    }
    input_means.push_back(scaled.mean);
    input_spreads.push_back(std::abs(scaled.mean) < 1e-9 && scaled.variance() < 1e-18 ? 1 : scaled.spread());
  }

  for (int j = 0; j < length(network.outputs); ++j) {
    const OutputScale output = scale_output(problem.structure.output_activation, problem.pilot.rates[j],
                                            problem.pilot.rate_scales[j]);
    blank.rate_offsets.push_back(output.offset);
    blank.rate_scales.push_back(output.scale);
    output_biases.push_back(output.bias);
  }
  for (const int run : split.valid)
    if (!std::ranges::binary_search(split.train, run))
      blank.unseen_runs.push_back(problem.evidence.runs[run].course.name);
}

void BootSetup::draw_weights(Random& random, Vector& values) const {
  double* weights = values.data();
  for (int l = 1; l < length(layer_sizes); ++l) {
    const int inputs = layer_sizes[l - 1], units = layer_sizes[l];
    const bool last = l + 1 == length(layer_sizes);
    Eigen::Map<Eigen::MatrixXd> layer(weights, units, inputs + 1);
    for (double& weight : std::span(weights, layer.size()))
      weight = random.normal() * (last ? 0.01 : l == 1 ? 0.3 : 1) / std::sqrt(std::max(inputs, 1));
    layer.col(inputs).setZero();
    if (last) layer.col(inputs) = Eigen::Map<const Vector>(output_biases.data(), units);
    // Whatever range the scaler gives, the first layer starts out unsaturated.
    for (int i = 0; i < inputs && l == 1; ++i) {
      layer.col(i) /= input_spreads[i];
      layer.col(inputs) -= layer.col(i) * input_means[i];
    }
    weights += layer.size();
  }
}

}  // namespace hybridfit
