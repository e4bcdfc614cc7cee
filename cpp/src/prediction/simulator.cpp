#include "hybridfit/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "prediction/arguments.hpp"
#include "prediction/member_mean.hpp"
#include "support/messages.hpp"

namespace hybridfit {

/// The host's inputs become a schedule with one straight piece for each, and each call a grid with two stops.
struct Simulator::Workspace {
  explicit Workspace(const Model& source)
      : model(source),
        ensemble(model.ensemble()),
        columns(table_layout(ensemble.equations)),
        point(columns.size) {
    schedule.first_samples.assign(model.outputs().size(), kMissing);
    schedule.curves.assign(model.inputs().size(), Curve{{Piece{}}});
    for (std::size_t m = 0; m < model.members().size(); ++m) {
      solvers.emplace_back(ensemble.dynamics[m]);
      numbers.emplace_back(ensemble.equations, model.members()[m]);
    }
  }

  RunView run_to(double end) {
    grid = {{time, true}, {end, true}};
    return {&schedule, &grid};
  }

  void require_a_member() const {
    if (!std::ranges::all_of(solvers, [](const Solver& solver) { return solver.failed(0); })) return;
    if (const auto& emptied = solvers[0].emptied(0))
      throw DataError(text("The volume '", model.states()[emptied->state], "' has reached 0 by time ", time,
                           ". Check the units of the events and flows that draw from it."));
    throw TrainingError(text("Every member of the model has diverged by time ", time, "."));
  }

  void drop_runaways() {
    const std::vector<StateScale>& scales = ensemble.data.structure.scales;
    for (std::size_t m = 0; m < solvers.size(); ++m)
      for (int i = 0; i < length(scales); ++i)
        peaks[m] =
            std::max(peaks[m],
                     solvers[m].failed(0) ? kInfinity : std::abs(solvers[m].states()[i][0]) / scales[i].size);
    const double limit = runaway_peak(sorted_peaks = peaks);
    for (std::size_t m = 0; m < solvers.size(); ++m)
      if (peaks[m] > limit) solvers[m].fail(0);
  }

  void advance_to(double end) {
    const RunView run = run_to(end);
    for (Solver& solver : solvers) {
      solver.redirect(run);
      if (end > time) solver.advance();
    }
    time = end;
    drop_runaways();
    require_a_member();
  }

  void mean(int first, int last, Results results) {
    check_size(results.size(), last - first, "results");
    require_a_member();
    std::ranges::fill(results, 0);
    int count = 0;
    for (std::size_t m = 0; m < solvers.size(); ++m) {
      if (solvers[m].failed(0)) continue;
      const Function& table = ensemble.dynamics[m].table;
      const Lanes* frame = solvers[m].evaluate_reported(table);
      ++count;
      for (int i = first; i < last; ++i)
        results[i - first] += (table.value(frame, i)[0] - results[i - first]) / count;
    }
  }

  Model model;
  const Ensemble& ensemble;
  TableLayout columns;
  std::deque<Solver> solvers;
  std::vector<Numbers> numbers;
  Schedule schedule;
  Grid grid;
  double time = 0;
  std::vector<double> point, peaks, sorted_peaks;
};

Simulator::Simulator(const Model& model, double time, Values states, Values inputs)
    : workspace_(std::make_unique<Workspace>(model)) {
  reset(time, states);
  set_inputs(inputs);
}
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

void Simulator::reset(double time, Values states) {
  Workspace& w = *workspace_;
  check_size(states.size(), w.model.states().size(), "states");
  check_finite(states, "states");
  check_finite({&time, 1}, "time");
  for (Curve& curve : w.schedule.curves) curve.pieces[0].start = time;
  w.time = time;
  w.peaks.assign(w.solvers.size(), 0);
  w.schedule.initial.assign(states.begin(), states.end());
  const RunView run[] = {w.run_to(time)};
  for (std::size_t m = 0; m < w.solvers.size(); ++m)
    w.solvers[m].begin(run, w.numbers[m], stepping_of(w.ensemble.data.integrator, w.ensemble.data.dt));
}

void Simulator::set_inputs(Values inputs) { set_inputs(inputs, {}); }

void Simulator::set_inputs(Values inputs, Values slopes) {
  Workspace& w = *workspace_;
  const std::vector<Signal>& signals = w.ensemble.equations.signals;
  check_size(inputs.size(), signals.size(), "inputs");
  if (!slopes.empty()) check_size(slopes.size(), signals.size(), "slopes");
  check_finite(inputs, "inputs");
  check_finite(slopes, "slopes");
  for (int s = 0; s < length(signals); ++s) {
    const double slope = slopes.empty() ? 0 : slopes[s];
    w.schedule.curves[s].pieces[0] = {w.time, {inputs[s], slope}};
    if (signals[s].slope)
      w.schedule.curves[signals[s].input].pieces[0].coefficients = {inputs[signals[s].input], inputs[s],
                                                                    slope / 2};
  }
  w.advance_to(w.time);
}

void Simulator::advance_to(double time) {
  Workspace& w = *workspace_;
  if (!(time >= w.time && time < kInfinity))
    throw Error(text("Cannot advance from time ", w.time, " to ", time, "."));
  if (const std::optional<double> dt = w.ensemble.data.dt; dt && time - w.time > *dt * limits::steps)
    check_limit((time - w.time) / *dt, limits::steps, "steps in one call");
  for (const double switch_time : w.ensemble.equations.switch_times)
    if (switch_time > w.time && switch_time < time) w.advance_to(switch_time);
  w.advance_to(time);
}

void Simulator::fire(std::size_t event, double amount) {
  Workspace& w = *workspace_;
  check_index(event, w.model.events().size(), "event");
  check_finite({&amount, 1}, "amount");
  if (amount == 0) return;
  for (Solver& solver : w.solvers)
    solver.fire(static_cast<int>(event), Lanes::Constant(amount), Lanes::Ones());
  w.require_a_member();
}

double Simulator::time() const { return workspace_->time; }

void Simulator::states(Results states) { workspace_->mean(0, workspace_->columns.outputs, states); }

void Simulator::outputs(Results outputs) {
  workspace_->mean(workspace_->columns.outputs, workspace_->columns.terms, outputs);
}

void Simulator::rates(Results rates) {
  workspace_->mean(workspace_->columns.rates, workspace_->columns.network_inputs, rates);
}

bool Simulator::in_domain() {
  Workspace& w = *workspace_;
  w.mean(0, w.columns.size, w.point);
  return w.ensemble.data.domain.contains(w.point, std::span(w.point).subspan(w.columns.network_inputs));
}

bool Simulator::diverged(std::size_t member) const {
  check_index(member, workspace_->solvers.size(), "member");
  return workspace_->solvers[member].failed(0);
}

void Simulator::member_states(std::size_t member, Results states) const {
  check_index(member, workspace_->solvers.size(), "member");
  const LaneBuffer& values = workspace_->solvers[member].states();
  check_size(states.size(), values.size(), "states");
  for (int i = 0; i < length(values); ++i) states[i] = values[i][0];
}

}  // namespace hybridfit
