#include "fitting/trajectory_block.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/products.hpp"
#include "support/random.hpp"

namespace hybridfit {
namespace {

int most_times(const std::vector<const SampledRun*>& runs) {
  int most = 0;
  for (const SampledRun* run : runs) most = std::max(most, length(run->samples.times));
  return most;
}

}  // namespace

TrajectoryBlock::TrajectoryBlock(const Dynamics& dynamics, std::vector<const SampledRun*> runs,
                                 std::vector<Role> roles, const Accuracy& accuracy,
                                 const std::vector<double>& sigmas, std::size_t trace_bytes)
    : Block(dynamics, std::move(roles), most_times(runs) * dynamics.outputs.size(), dynamics.outputs.size()),
      runs_(std::move(runs)),
      accuracy_(accuracy),
      trace_bytes_(trace_bytes),
      keeps_trace_(trains() && accuracy.traced) {
  const int outputs = dynamics.outputs.size();
  for (int l = 0; l < length(runs_); ++l)
    for (const Sample& sample : runs_[l]->samples.values)
      add_target(sample.time * outputs + sample.output, l, sample.value,
                 sigmas.empty() || sigmas[sample.output] == 0 ? sample.sigma : sigmas[sample.output]);
  finish_targets();

  // Twins come in pairs with opposite nudges.
  room(nudges_, dynamics.balances.size());
  for (int l = 0; l < length(roles_); ++l) {
    const int twin = roles_[l].twin;
    Random random{static_cast<std::uint64_t>(roles_[l].train), static_cast<std::uint64_t>((twin + 1) / 2)};
    for (Lanes& nudge : nudges_) nudge[l] = twin == 0 ? 0 : (random.bits() + twin) % 2 ? 1 : -1;
  }

  for (int o = 0; o < outputs; ++o) sources_.push_back(dynamics.equations.state_of_output(o));
  outputs_are_states_ =
      std::ranges::count(sources_, -1) == 0 && dynamics.equations.switching_parameters.empty();
  if (!outputs_are_states_) std::iota(sources_.begin(), sources_.end(), 0);
}

Costs TrajectoryBlock::evaluate(const Point& point, double ceiling, Workspace& workspace) {
  const Costs costs = simulate(point, ceiling, workspace, keeps_trace_ ? &trace_ : nullptr);
  if (trace_.bytes() > trace_bytes_) {
    keeps_trace_ = false;
    trace_ = {};
  }
  return costs;
}

Costs TrajectoryBlock::simulate(const Point& point, double ceiling, Workspace& workspace, Trace* trace) {
  const Function& outputs = dynamics_.outputs;
  std::array<Journey, kLanes> journeys;
  for (int l = 0; l < length(runs_); ++l) {
    const int train = roles_[l].train;
    journeys[l] = {
        &runs_[l]->schedule, accuracy_.all_rows ? &runs_[l]->all_rows : &runs_[l]->corners,
        train >= 0 ? point.starts.data() + train * point.mean_starts.size() : point.mean_starts.data(),
        train >= 0};
  }
  if (trace) trace->clear();
  marks_.clear();
  Solver& solver = workspace.solver;
  solver.begin(std::span(journeys).first(runs_.size()), point.coefficients, accuracy_.stepping, trace);

  for (int i = 0; i < length(nudges_) && accuracy_.nudge > 0; ++i)
    solver.scale_state(i, 1 + accuracy_.nudge * nudges_[i]);

  Lanes squares = Lanes::Zero();
  for (int row = 0; row < rows(); row += outputs.size()) {
    if (row > 0) solver.advance();
    const Lanes* frame = outputs_are_states_ ? nullptr : solver.evaluate(outputs);
    for (int o = 0; o < outputs.size(); ++o)
      squares += compare(row + o, frame ? outputs.value(frame, o) : solver.states()[sources_[o]]);
    for (int l = 0; l < length(runs_); ++l)
      if (solver.failed(l)) squares[l] = kInfinity;
    if (total(squares).train > ceiling) return {kInfinity, kInfinity};
    if (!trace) continue;
    marks_.push_back({length(trace->entries), trace->reserve(frame ? outputs.record_size() : 0)});
    if (frame) outputs.record(frame, trace->at(marks_.back().record));
  }
  return total(squares);
}

/// S <- T S + G for the entries [first, last).
void TrajectoryBlock::extend(const Point& point, const Trace& trace, int first, int last,
                             Workspace& workspace) const {
  const int n = dynamics_.balances.size(), fitted = length(dynamics_.equations.fitted_states);
  Sweep& sweep = workspace.sweep;
  Lanes* direct = workspace.direct.data();
  sweep.begin(point.coefficients.weights, n, direct);
  for (int i = 0; i < n; ++i) sweep.adjoints()[i * n + i].setOnes();
  sweep.pull_trace(trace, first, last);
  sweep.finish();
  convert_parameter_slopes(point, n, direct);
  clear(direct + (columns_ - fitted) * n, fitted * n);
  if (first > 0 || fitted > 0)
    multiply(columns_, n, n, {workspace.sensitivities.data(), n, 1}, {sweep.adjoints(), n, 1}, {direct, n, 1},
             Result::add);
  workspace.sensitivities.swap(workspace.direct);
}

/// A parameter that moves a switch has no derivative in any one step, so its column comes from central
/// differences.
void TrajectoryBlock::take_differences(const Point& point, Workspace& workspace) {
  constexpr double kStep = 0.02;
  const std::vector<int>& switching = dynamics_.equations.switching_parameters;
  differences_.assign(switching.size() * rows(), Lanes::Zero());
  Point moved = point;
  for (int k = 0; k < length(switching); ++k) {
    const int p = switching[k];
    for (const double side : {-kStep, kStep}) {
      moved.coefficients.parameters[p] = point.coefficients.parameters[p] + side * point.parameter_slopes[p];
      simulate(moved, kInfinity, workspace, nullptr);
      for (int row = 0; row < rows(); ++row)
        differences_[k * rows() + row] += unweighted_residual(row) / (2 * side);
    }
    moved.coefficients.parameters[p] = point.coefficients.parameters[p];
  }
}

void TrajectoryBlock::linearise(const Point& point, Workspace& workspace, RowSink& sink) {
  const std::vector<int>& switching = dynamics_.equations.switching_parameters;
  if (!switching.empty()) take_differences(point, workspace);
  Trace& trace = keeps_trace_ ? trace_ : workspace.trace;
  if (!keeps_trace_ || !switching.empty()) simulate(point, kInfinity, workspace, &trace);
  const std::vector<int>& fitted = dynamics_.equations.fitted_states;
  const int n = dynamics_.balances.size(), outputs = length(sources_);
  room(workspace.direct, columns_ * n);
  clear(room(workspace.sensitivities, columns_ * n), columns_ * n);
  for (int j = 0; j < length(fitted); ++j)
    workspace.sensitivities[(columns_ - length(fitted) + j) * n + fitted[j]].setConstant(
        point.start_slopes[j]);

  int swept = 0;
  for (int time = 0; time < length(marks_); ++time) {
    if (workspace.team) workspace.team->check();
    if (!has_training_rows(time * outputs, outputs)) continue;
    const Mark& mark = marks_[time];
    if (mark.entries > swept && n > 0)
      extend(point, trace, std::exchange(swept, mark.entries), mark.entries, workspace);
    const Lanes* sensitivities = workspace.sensitivities.data();
    if (outputs_are_states_) {
      send(time * outputs, sensitivities, n, sources_, workspace, sink);
      continue;
    }
    Lanes* slopes = room(workspace.output_slopes, columns_ * outputs);
    differentiate(dynamics_.outputs, trace.at(mark.record), point, workspace, slopes);
    if (n > 0)
      multiply(columns_, outputs, n, {sensitivities, n, 1}, {workspace.sweep.adjoints(), outputs, 1},
               {slopes, outputs, 1}, Result::add);
    for (int k = 0; k < length(switching); ++k)
      std::copy_n(&differences_[k * rows() + time * outputs], outputs,
                  slopes + (dynamics_.weight_count + switching[k]) * outputs);
    send(time * outputs, slopes, outputs, sources_, workspace, sink);
  }
}

}  // namespace hybridfit
