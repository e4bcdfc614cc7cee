#include "training/boot_setup.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"
#include "training/plugin_lookup.hpp"

namespace hybridfit {
namespace {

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
    // Where the boot's runs hardly vary an input that others do, they can only teach noise about it.
    Moments everywhere;
    for (const auto& run : problem.pilot.network_inputs)
      for (std::size_t k = 0; k < run[i].size(); k += run[i].size() / 8 + 1)
        everywhere.add(scaler({run[i][k]})[0]);
    if (everywhere.variance() > 100 * scaled.variance() && everywhere.variance() > 1e-12) {
      blank.scalers.back() = std::string("0");
      scaled = {};
    } else if (const double spread = scaled.spread();
               scaled.variance() > 1e-18 &&
               (std::abs(scaled.mean) > 4 * spread || spread > 3 || spread < 0.1)) {
      // The first layer could undo this, but damping and decay only work on weights of about size 1.
      blank.scalers.back() = text("((", blank.scalers.back(), ") - ", scaled.mean, ") / ", spread);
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
      blank.unseen_runs.push_back(problem.data.runs[run].schedule.name);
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
