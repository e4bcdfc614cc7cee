#include "training/hidden_states.hpp"

#include "fitting/levenberg_marquardt.hpp"
#include "model/scales.hpp"
#include "support/statistics.hpp"
#include "training/boots.hpp"

namespace hybridfit {

std::vector<StateScale> with_open_signs(std::vector<StateScale> scales, const RunSet& data) {
  for (int i = 0; i < length(scales); ++i)
    if (!data.is_measured(i) && scales[i].guard == Guard::guessed) scales[i].guard = Guard::none;
  return scales;
}

std::vector<StateScale> scales_from(const Equations& equations, const RunSet& data,
                                    const std::vector<Table>& tables) {
  std::vector<double> peaks;
  std::vector<bool> swings;
  for (int i = 0; i < equations.state_count(); ++i) {
    std::vector<double> values;
    for (const Table& table : tables)
      if (!table.diverged_at)
        values.insert(values.end(), table.values.col(i).begin(), table.values.col(i).end());
    peaks.push_back(std::max(quantile(values, 1), -quantile(values, 0)));
    swings.push_back(quantile(values, 0.25) < -0.25 * std::abs(quantile(values, 0.75)));
  }
  std::vector<StateScale> scales = state_scales(equations, data, peaks);
  for (int i = 0; const StateScale& open : with_open_signs(scales, data))
    scales[i] = swings[i] ? open : scales[i], ++i;
  return scales;
}

std::vector<SampledRun> fitted_segments(const ConstantProblem& problem, const Cuts& cuts,
                                        const Member& member) {
  const Equations& equations = problem.equations;
  const Dynamics dynamics = constant_dynamics(equations, problem.data, problem.scales, member);
  const Accuracy accuracy = working_accuracy(equations, problem.integrator, problem.strategy);
  const Segments segments(problem.data, cuts, all_runs(length(cuts)), dynamics, member, accuracy.stepping);
  const Position at = segments.position({{equations, member, {}, {.weights = false}}, {}});
  Objective objective(dynamics, at.unknowns, segments.runs(), segments.split(), accuracy, nullptr);
  objective.set_joints({1, 0, at.values});
  Random random{};
  LevenbergMarquardt optimiser(objective, true, random);
  const bool finite = optimiser.restart(at.values);
  for (int update = 0; finite && update < 8 && optimiser.iterate();) ++update;

  std::vector<SampledRun> runs = segments.runs();
  for (int i = 0; i < equations.state_count(); ++i)
    for (int k = 0; k < length(runs); ++k)
      if (at.unknowns.blocks()[i].acts_on(k))
        runs[k].schedule.initial[i] = at.unknowns.value(i, optimiser.values(), k);
  return runs;
}

}  // namespace hybridfit
