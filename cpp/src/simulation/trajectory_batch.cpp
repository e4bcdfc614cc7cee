#include "simulation/trajectory_batch.hpp"

#include <algorithm>
#include <utility>

#include "support/products.hpp"

namespace hybridfit {
namespace {

int most_reports(const std::vector<RunView>& runs) {
  long most = 0;
  for (const RunView& run : runs)
    most = std::max<long>(most, std::ranges::count(*run.grid, true, &Stop::report));
  return static_cast<int>(most);
}

}  // namespace

TrajectoryBatch::TrajectoryBatch(const Dynamics& dynamics, const Unknowns& unknowns,
                                 std::vector<RunView> runs, const Stepping& stepping, std::size_t trace_bytes)
    : Batch(dynamics, unknowns,
            most_reports(runs) * dynamics.outputs.size() + unknowns.is_chain() * dynamics.balances.size()),
      output_rows_(most_reports(runs) * dynamics.outputs.size()),
      runs_(std::move(runs)),
      stepping_(stepping),
      trace_bytes_(trace_bytes) {
  for (const int parameter : dynamics.equations.switching_parameters) {
    const auto block = std::ranges::find(unknowns.blocks(), std::pair(Quantity::parameter, parameter),
                                         [](const Block& b) { return std::pair(b.quantity, b.index); });
    if (block != unknowns.blocks().end())
      switching_.push_back(static_cast<int>(block - unknowns.blocks().begin()));
  }
  for (int o = 0; o < dynamics.outputs.size(); ++o) sources_.push_back(dynamics.equations.state_of_output(o));
  outputs_are_states_ = std::ranges::count(sources_, -1) == 0 && switching_.empty();
  if (!outputs_are_states_) sources_ = counting(length(sources_));
}

void TrajectoryBatch::evaluate(const DecodedNumbers& numbers, Workspace& workspace,
                               const std::function<bool(int)>& go_on) {
  simulate(numbers, workspace, trace_bytes_ > 0 ? &trace_ : nullptr, go_on);
  if (trace_.bytes() <= trace_bytes_) return;
  trace_bytes_ = 0;
  trace_ = {};
}

std::vector<RunView> TrajectoryBatch::controlled_runs(const DecodedNumbers& numbers) {
  const std::vector<Control>& controls = unknowns_.options().controls;
  std::vector<RunView> runs = runs_;
  controlled_.resize(controls.empty() ? 0 : runs.size());
  for (int l = 0; l < length(controlled_); ++l) {
    runs[l].schedule = &(controlled_[l] = *runs_[l].schedule);
    for (int c = 0; c < length(controls); ++c)
      apply_control(controls[c], numbers.controls[c][l], controlled_[l]);
  }
  return runs;
}

void TrajectoryBatch::simulate(const DecodedNumbers& numbers, Workspace& workspace, Trace* trace,
                               const std::function<bool(int)>& go_on) {
  const Function& outputs = dynamics_.outputs;
  if (trace) trace->clear();
  marks_.clear();
  Solver& solver = workspace.solver;
  solver.begin(controlled_runs(numbers), numbers, stepping_, trace);
  for (int row = 0; row < output_rows_; row += outputs.size()) {
    if (row > 0) solver.advance();
    const Lanes* frame = outputs_are_states_ ? nullptr : solver.evaluate(outputs);
    Lanes spoilt, time;
    for (int l = 0; l < kLanes; ++l) spoilt[l] = solver.failed(l) ? kMissing : 0, time[l] = solver.time(l);
    for (int o = 0; o < outputs.size(); ++o)
      values_[row + o] = spoilt + (frame ? outputs.value(frame, o) : solver.states()[sources_[o]]);
    for (int i = 0; output_rows_ + i < rows() && row + outputs.size() == output_rows_; ++i)
      values_[output_rows_ + i] = spoilt + solver.states()[i];
    if (go_on && !go_on(row + outputs.size())) return;
    if (!trace) continue;
    marks_.push_back({length(trace->entries), trace->reserve(frame ? outputs.record_size() : 0), time});
    if (frame) outputs.record(frame, trace->at(marks_.back().record));
  }
}

/// The derivative by an input or an amount, over a stretch that begins at `time`, is that by its controls
/// there.
void TrajectoryBatch::credit_controls(const Lanes& time, int directions, Lanes* slopes) const {
  const std::vector<Control>& controls = unknowns_.options().controls;
  for (int c = 0; c < length(controls); ++c) {
    const Lanes acts = time.unaryExpr([&](double t) { return 1.0 * controls[c].acts_at(t); });
    for (int d = 0; d < directions; ++d)
      slopes[(columns_.controls + c) * directions + d] =
          acts * slopes[columns_.of_controlled[c] * directions + d];
  }
}

/// S <- T S + G for the entries [first, last), which begin at `time`.
void TrajectoryBatch::extend(const Numbers& numbers, const Trace& trace, int first, int last,
                             const Lanes& time, Workspace& workspace) const {
  const int n = dynamics_.balances.size();
  Sweep& sweep = workspace.sweep;
  Lanes* direct = workspace.direct.data();
  sweep.begin(numbers.weights, columns_.weights > 0, n, direct);
  for (int i = 0; i < n; ++i) sweep.adjoints()[i * n + i].setOnes();
  sweep.pull_trace(trace, first, last);
  sweep.finish();
  clear(direct + columns_.initial * n, (columns_.size - columns_.initial) * n);
  credit_controls(time, n, direct);
  if (first > 0 || !columns_.initial_states.empty())
    multiply(columns_.size, n, n, {workspace.sensitivities.data(), n, 1}, {sweep.adjoints(), n, 1},
             {direct, n, 1}, Result::add);
  workspace.sensitivities.swap(workspace.direct);
}

/// A parameter that moves a switch has no derivative in any one step, so its column comes from central
/// differences.
void TrajectoryBatch::take_differences(const DecodedNumbers& numbers, Workspace& workspace) {
  constexpr double kStep = 0.02;  // of the unknown
  differences_.assign(switching_.size() * rows(), Lanes::Zero());
  for (int k = 0; k < length(switching_); ++k) {
    const int parameter = unknowns_.blocks()[switching_[k]].index;
    const Lanes step = kStep * numbers.slopes[switching_[k]];
    DecodedNumbers moved = numbers;
    for (const double side : {-1, 1}) {
      moved.coefficients[parameter] = numbers.coefficients[parameter] + side * step;
      simulate(moved, workspace, nullptr, {});
      for (int row = 0; row < rows(); ++row)
        differences_[k * rows() + row] += values_[row] * side / (2 * step);
    }
  }
  for (Lanes& difference : differences_) difference = difference.isFinite().select(difference, 0);
}

void TrajectoryBatch::differentiate(const DecodedNumbers& numbers, const Lanes* wanted, Workspace& workspace,
                                    const RowSink& sink) {
  if (!switching_.empty()) take_differences(numbers, workspace);
  Trace& trace = trace_bytes_ > 0 ? trace_ : workspace.trace;
  if (trace_bytes_ == 0 || !switching_.empty()) simulate(numbers, workspace, &trace, {});
  const int n = dynamics_.balances.size(), outputs = length(sources_);
  room(workspace.direct, columns_.size * n);
  clear(room(workspace.sensitivities, columns_.size * n), columns_.size * n);
  for (int j = 0; j < length(columns_.initial_states); ++j)
    workspace.sensitivities[(columns_.initial + j) * n + columns_.initial_states[j]].setOnes();

  const bool controlled = columns_.size > columns_.controls;
  for (int stop = 0, swept = 0; stop < length(marks_); ++stop) {
    if (workspace.team) workspace.team->check();
    const Mark& mark = marks_[stop];
    const bool is_wanted = any_wanted(wanted, stop * outputs, outputs);
    if (mark.entries > swept && n > 0 && (is_wanted || controlled || unknowns_.is_chain()))
      extend(numbers, trace, std::exchange(swept, mark.entries), mark.entries,
             marks_[std::max(stop - 1, 0)].time, workspace);
    if (!is_wanted) continue;
    const Lanes* sensitivities = workspace.sensitivities.data();
    if (outputs_are_states_) {
      sink({stop * outputs, sensitivities, n, sources_});
      continue;
    }
    Lanes* slopes = differentiate_function(dynamics_.outputs, trace.at(mark.record), numbers, workspace);
    credit_controls(mark.time, outputs, slopes);
    if (n > 0)
      multiply(columns_.size, outputs, n, {sensitivities, n, 1}, {workspace.sweep.adjoints(), outputs, 1},
               {slopes, outputs, 1}, Result::add);
    for (int k = 0; k < length(switching_); ++k)
      std::copy_n(&differences_[k * rows() + stop * outputs], outputs,
                  slopes + columns_.of_blocks[switching_[k]] * outputs);
    sink({stop * outputs, slopes, outputs, sources_});
  }
  if (!unknowns_.is_chain()) return;
  for (int k = 0; k < length(switching_); ++k)
    std::copy_n(&differences_[k * rows() + output_rows_], n,
                &workspace.sensitivities[columns_.of_blocks[switching_[k]] * n]);
  sink({output_rows_, workspace.sensitivities.data(), n, counting(n)});
}

}  // namespace hybridfit
