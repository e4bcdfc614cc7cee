#include "training/boot_setup.hpp"

#include <algorithm>
#include <cmath>

#include "support/plugin_lookup.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

struct OutputScale {
  double offset, scale, bias;
};

/// A linear output is centred on the pilot's rate. Any other keeps its zero, so that one that is never
/// negative gives a rate of one sign, and its scale leaves room for rates several times the typical one.
OutputScale scale_output(const std::string& activation, double rate, double variation) {
  Formula f = Formula::of_x(activation, "The output activation");
  const auto value = [&](double x) { return f(x); };
  if (value(1) == 1 && value(-1) == -1 && value(20) == 20) return {rate, variation, 0};

  const bool bounded = std::abs(value(40)) < 1.1 * std::abs(value(20));
  const bool one_sign = value(-3) > -0.2 * std::abs(value(3));
  const double size = std::max(std::abs(rate), variation);
  OutputScale best{
      0, (bounded ? 5 / std::abs(value(20)) : 1) * size * (one_sign && rate < -0.05 * size ? -1 : 1), 0};
  double nearest = kInfinity;
  for (double bias = -3; bias <= 3; bias += 0.1)
    if (const double miss = std::abs(best.scale * value(bias) - rate);
        miss < nearest && f(std::vector{bias})[1] > 0.02 && f(std::vector{bias - 0.05})[1] > 0)
      nearest = miss, best.bias = bias;
  return best;
}

}  // namespace

BootSetup::BootSetup(const Problem& problem, Split runs)
    : split(std::move(runs)), strategy(problem.strategy), layer_sizes(problem.structure.layer_sizes) {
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
    Formula scaler = Formula::of_plugin(blank.scalers.back(), "scaler", name);
    Moments scaled, everywhere;
    for (int run = 0; run < length(problem.pilot.network_inputs); ++run) {
      const bool trains = std::ranges::binary_search(split.train, run);
      for (const double raw : problem.pilot.network_inputs[run][i]) {
        const double value = scaler(raw);
        everywhere.add(value);
        if (trains) scaled.add(value);
        if (trains && !std::isfinite(value))
          throw PluginError(text("The scaler '", name, "' gives ", value, " for the value ", raw,
                                 " of the network input '", network.inputs[i], "'."));
      }
    }
    const double spread = scaled.spread(), limit = strategy.input_size_limit;
    if (strategy.idle_input_ratio > 0 &&
        everywhere.variance() > std::max(strategy.idle_input_ratio * scaled.variance(), 1e-12)) {
      blank.scalers.back() = kIdleInput;
      scaled = {};
    } else if (limit > 0 && scaled.variance() > 1e-18 &&
               (std::abs(scaled.mean) > (limit + 1) * spread || spread > limit ||
                spread * (limit * limit + 1) < 1)) {
      blank.scalers.back() = text("((", blank.scalers.back(), ") - ", scaled.mean, ") / ", spread);
      scaled = {};
    }
    input_means.push_back(scaled.mean);
    input_spreads.push_back(std::abs(scaled.mean) < 1e-9 && scaled.variance() < 1e-18 ? 1 : scaled.spread());
  }

  const ConstantRates& constant = problem.pilot.constant;
  blank.weights.resize(weight_count(layer_sizes));
  blank.parameters = problem.pilot.scanned_parameters;
  blank.parameter_errors = constant.member.parameter_errors;
  blank.initial = constant.member.initial;
  for (int j = 0; j < length(network.outputs); ++j) {
    const OutputScale output = scale_output(problem.structure.output_activation,
                                            constant.member.rate_offsets[j], constant.rate_scales[j]);
    blank.rate_offsets.push_back(output.offset);
    blank.rate_scales.push_back(output.scale);
    output_biases.push_back(output.bias);
  }
  for (const int run : split.valid)
    if (!std::ranges::binary_search(split.train, run))
      blank.unseen_runs.push_back(problem.data.runs[run].schedule.name);
  for (const int run : split.train)
    for (const auto& [from, to] : split.stretches_of(run))
      blank.unseen_stretches.push_back({problem.data.runs[run].schedule.name, from, to});
}

void BootSetup::draw_weights(Random& random, Vector& values) const {
  double* weights = values.data();
  for (int l = 1; l < length(layer_sizes); ++l) {
    const int inputs = layer_sizes[l - 1], units = layer_sizes[l];
    const bool last = l + 1 == length(layer_sizes);
    Eigen::Map<Eigen::MatrixXd> layer(weights, units, inputs + 1);
    for (double& weight : std::span(weights, layer.size()))
      weight = random.normal() *
               (last     ? strategy.last_layer_size
                : l == 1 ? strategy.first_layer_size
                         : 1) /
               std::sqrt(std::max(inputs, 1));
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
