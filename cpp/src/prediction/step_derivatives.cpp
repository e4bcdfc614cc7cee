#include "prediction/step_derivatives.hpp"

#include "prediction/arguments.hpp"
#include "solver/sweep.hpp"

namespace hybridfit {
namespace {

/// An input under der() follows its slope. That part of the derivative is summed step by step, by the
/// midpoint rule, over at least so many steps.
constexpr int kRampSteps = 32;

/// With a column for each state and then each signal, and a row for each state and then each output. Nothing
/// if the member diverges.
std::optional<Eigen::MatrixXd> member_derivatives(const Dynamics& dynamics, const Numbers& numbers,
                                                  const RunView& run, const Stepping& stepping) {
  Solver solver(dynamics);
  Trace trace;
  solver.begin({&run, 1}, numbers, stepping, &trace);
  solver.advance();
  if (solver.failed(0)) return {};
  const Equations& equations = dynamics.equations;
  const Function& outputs = dynamics.outputs;
  const int states = equations.state_count(), rows = states + outputs.size();
  LaneBuffer record(outputs.record_size()), seeds(outputs.size() * rows, Lanes::Zero()),
      direct(dynamics.coefficients.size() * rows);
  outputs.record(solver.evaluate(outputs), record.data());
  Sweep sweep(dynamics);
  sweep.begin(numbers.weights, false, rows, direct.data());
  for (int i = 0; i < states; ++i) sweep.adjoints()[i * rows + i].setOnes();
  for (int o = 0; o < outputs.size(); ++o) seeds[o * rows + states + o].setOnes();
  sweep.pull_values(outputs, record.data(), seeds.data());

  Eigen::MatrixXd found = Eigen::MatrixXd::Zero(rows, states + length(equations.signals));
  const auto collect = [&](double elapsed) {
    const auto by = [&](int signal, int row) {
      const auto place = std::ranges::find(dynamics.coefficients, equations.signals[signal].slot);
      return direct[(place - dynamics.coefficients.begin()) * rows + row][0];
    };
    for (int s = 0; s < length(equations.signals); ++s)
      for (int row = 0; row < rows; ++row)
        found(row, states + s) +=
            by(s, row) + (equations.signals[s].slope ? elapsed * by(equations.signals[s].input, row) : 0);
    std::ranges::fill(direct, Lanes::Zero());
  };
  double elapsed = run.grid->back().time - run.grid->front().time;
  collect(elapsed);
  for (int e = length(trace.entries) - 1; e >= 0; --e) {
    const double step = trace.entries[e].step.length[0];
    sweep.pull_trace(trace, e, e + 1);
    collect(elapsed - step / 2);
    elapsed -= step;
  }
  for (int i = 0; i < states; ++i)
    for (int row = 0; row < rows; ++row) found(row, i) = sweep.adjoints()[i * rows + row][0];
  return found;
}

}  // namespace

void step_derivatives(const Ensemble& ensemble, const MemberSolvers& members, const Schedule& schedule,
                      double start, double end, Results by_states, Results by_inputs) {
  const Equations& equations = ensemble.equations;
  const int states = equations.state_count(), inputs = length(equations.signals),
            rows = states + length(ensemble.output_names);
  check_size(by_states.size(), rows * states, "derivatives by states");
  check_size(by_inputs.size(), rows * inputs, "derivatives by inputs");
  Grid grid = {{start, true}};
  for (const double time : equations.switch_times)
    if (time > start && time < end) grid.push_back({time, false});
  if (end > start) grid.push_back({end, true});
  Stepping stepping = members.stepping;
  if (inputs > length(equations.process.inputs) && end > start)
    stepping.longest_step = std::min(stepping.longest_step, (end - start) / kRampSteps);

  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(rows, states + inputs);
  int count = 0;
  for (int m = 0; m < length(members.solvers); ++m) {
    if (members.solvers[m].failed(0)) continue;
    Numbers numbers = members.numbers[m];
    for (int i = 0; i < states; ++i) numbers.initial[i].setConstant(members.solvers[m].states()[i][0]);
    if (const auto found =
            member_derivatives(ensemble.dynamics_with_controls()[m], numbers, {&schedule, &grid}, stepping))
      sum += *found, ++count;
  }
  if (count == 0) throw TrainingError(text("Every member of the model diverges by time ", end, "."));
  for (int row = 0; row < rows; ++row)
    for (int c = 0; c < states + inputs; ++c)
      (c < states ? by_states[row * states + c] : by_inputs[row * inputs + c - states]) = sum(row, c) / count;
}

}  // namespace hybridfit
