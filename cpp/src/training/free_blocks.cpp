#include "training/free_blocks.hpp"

#include <algorithm>
#include <cmath>

#include "model/scales.hpp"

namespace hybridfit {

Transform transform_of(const Parameter& parameter) {
  const double min = parameter.min.value_or(-kInfinity);
  return {parameter.start > 0 && min >= 0, parameter.start == 0 ? 1 : std::abs(parameter.start), min,
          parameter.max.value_or(kInfinity)};
}

Unknowns plain_unknowns(const Equations& equations, const RunSet& data, const std::vector<StateScale>& scales,
                        const Member& base, const std::vector<Transform>& parameters, const Split& split) {
  const Process& process = equations.process;
  std::vector<Block> blocks;
  for (int p = 0; p < length(parameters); ++p)
    blocks.push_back({process.parameters[p].name, Quantity::parameter, p, Level::shared, parameters[p]});
  std::vector<bool> untrained(data.runs.size(), true);
  for (const int run : split.train) untrained[run] = false;
  for (int j = 0; j < length(equations.fitted_states); ++j) {
    const int state = equations.fitted_states[j];
    const Transform transform{false, std::max(std::abs(base.initial[j]), 0.01 * scales[state].size),
                              scales[state].guard == Guard::none ? -kInfinity : 0};
    blocks.push_back({process.states[state].name, Quantity::initial_state, state, Level::run, transform,
                      kInfinity, untrained});
  }
  return {
      equations, base, blocks, {.runs = length(data.runs), .initial = std::vector<double>(scales.size())}};
}

Vector first_values(const Equations& equations, const RunSet& data, const Unknowns& unknowns) {
  Vector values = Vector::Zero(unknowns.size());
  std::copy_n(unknowns.base().weights.begin(), unknowns.weights(), values.begin());
  for (int j = 0; j < length(equations.fitted_states); ++j) {
    const int state = equations.fitted_states[j],
              b = unknowns.find(Quantity::initial_state, state, Level::run);
    for (int run = 0; run < length(data.runs); ++run)
      values[unknowns.position(b, run)] =
          unknowns.blocks()[b].transform.unknown(0, data.runs[run].samples.states[state].times.empty() &&
                                                            std::isnan(data.runs[run].schedule.initial[state])
                                                        ? unknowns.base().initial[j]
                                                        : guess_initial(equations, data.runs[run], state));
  }
  return values;
}

Accuracy working_accuracy(const Equations& equations, Integrator integrator, const Strategy& strategy) {
  return {
      {.method = integrator,
       .tolerance = equations.has_network() ? strategy.network_tolerance : strategy.mechanistic_tolerance,
       .spare_steps = std::lround(strategy.spare_steps),
       // The sizes of states that nobody measures rest on the guesses at the parameters, which may be absurd.
       .largest_state = equations.has_network() ? strategy.largest_state : Stepping().largest_state,
       .checked = true},
      false};
}

}  // namespace hybridfit
