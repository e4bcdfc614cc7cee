#include "model/first_samples.hpp"

#include <algorithm>
#include <cmath>

#include "solver/solver.hpp"

namespace hybridfit {

bool starts_from_sample(const Equations& equations, const Schedule& schedule, int state) {
  const int output = equations.measuring_outputs[state];
  if (output < 0 || std::isnan(schedule.first_samples[output])) return false;
  if (!std::isnan(schedule.initial[state])) return true;
  const auto given = std::ranges::find(equations.initial, state, &InitialValue::state);
  const int sample = equations.layout.samples + output;
  return given != equations.initial.end() && equations.graph.uses({given->value}, sample, sample + 1);
}

std::vector<std::vector<double>> nominal_initial(const Dynamics& dynamics, const Member& member,
                                                 std::span<const Schedule* const> runs) {
  const Numbers numbers(dynamics.equations, member);
  Solver solver(dynamics);
  std::vector<std::vector<double>> values;
  for (int first = 0; first < length(runs); first += kLanes) {
    std::array<Grid, kLanes> grids;
    std::vector<RunView> batch;
    for (int l = 0; l < std::min(kLanes, length(runs) - first); ++l)
      batch.push_back({runs[first + l], &(grids[l] = {{runs[first + l]->times[0], true}})});
    solver.begin(batch, numbers, {});
    for (int l = 0; l < length(batch); ++l) {
      std::vector<double>& of_run = values.emplace_back();
      for (const Lanes& state : solver.states()) of_run.push_back(state[l]);
    }
  }
  return values;
}

}  // namespace hybridfit
