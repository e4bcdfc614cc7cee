// The calls of a Simulator that take samples, or tell how sure it is.
#include <algorithm>
#include <cmath>
#include <utility>

#include "prediction/simulator_workspace.hpp"

namespace hybridfit {

void Simulator::observe(Values outputs, std::span<const signed char> censored) {
  Workspace& w = *workspace_;
  check_size(outputs.size(), w.model.outputs().size(), "outputs");
  if (!censored.empty()) check_size(censored.size(), outputs.size(), "sides");
  w.require_uncertainty();
  w.samples.clear();
  for (int o = 0; o < length(outputs); ++o) {
    if (std::isinf(outputs[o])) refuse_number(w.model.outputs()[o]);
    const int side = censored.empty() ? 0 : std::clamp<int>(censored[o], -1, 1);
    if (!std::isnan(outputs[o])) w.samples.push_back({o, outputs[o], static_cast<signed char>(side)});
  }
  w.filter.observe(w.time, w.samples);
}

bool Simulator::was_outlier(std::size_t output) const {
  check_index(output, model().outputs().size(), "output");
  return std::ranges::any_of(workspace_->samples, [&](const LiveSample& sample) {
    return sample.outlier && std::cmp_equal(sample.output, output);
  });
}

bool Simulator::unusual() const { return workspace_->filter.unusual(); }

void Simulator::parameters(Results parameters) const {
  const std::vector<Estimate>& typical = model().parameters();
  check_size(parameters.size(), typical.size(), "parameters");
  for (int p = 0; p < length(typical); ++p)
    parameters[p] = typical[p].value + workspace_->filter.changes()[p];
}

void Simulator::rate_factors(Results factors) const {
  const std::vector<bool>& exponents = workspace_->ensemble.equations.exponents;
  check_size(factors.size(), exponents.size(), "factors");
  const auto changes = workspace_->filter.changes().tail(length(factors));
  for (int j = 0; j < length(factors); ++j) factors[j] = exponents[j] ? std::exp(changes[j]) : 1 + changes[j];
}

void Simulator::bands(Results low, Results high) {
  Workspace& w = *workspace_;
  for (const Results side : {low, high}) check_size(side.size(), w.model.outputs().size(), "outputs");
  w.require_uncertainty();
  const Values mean = w.mean();
  const Eigen::VectorXd& variances = w.filter.run_variances();
  for (int o = 0, c = w.columns.outputs; o < length(low); ++o, ++c)
    std::tie(low[o], high[o]) = w.filter.bands.around(o, mean[c], variances[c] + w.members.variance[c]);
}

void Simulator::state_errors(Results errors) {
  Workspace& w = *workspace_;
  check_size(errors.size(), w.model.states().size(), "states");
  w.require_uncertainty();
  w.members.survey();
  const Eigen::VectorXd& variances = w.filter.run_variances();
  for (int i = 0; i < length(errors); ++i)
    errors[i] = w.filter.model_factor(i) * std::sqrt(variances[i] + w.members.variance[i]);
}

void Simulator::drop_uncertainty() { workspace_->filter.drop_uncertainty(); }

}  // namespace hybridfit
