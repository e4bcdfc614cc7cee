// What a Simulator holds.
#pragma once

#include <algorithm>
#include <numeric>

#include "hybridfit/limits.hpp"
#include "prediction/arguments.hpp"
#include "prediction/host_inputs.hpp"
#include "prediction/run_filter.hpp"
#include "simulation/scaler_fault.hpp"

namespace hybridfit {

/// Tells the snapshots of different models apart.
inline double checksum(const Model& model) {
  double sum = 0;
  for (const Member& member : model.members())
    for (const auto* values : {&member.weights, &member.parameters, &member.initial})
      sum = std::accumulate(values->begin(), values->end(), sum);
  for (const Constant& constant : model.process().constants) sum += constant.value;
  return sum;
}

/// Each call becomes a grid with two stops.
struct Simulator::Workspace {
  explicit Workspace(const Model& source)
      : model(source),
        ensemble(model.ensemble()),
        columns(table_layout(ensemble.equations)),
        term_names(names_of(model.process().terms)),
        inputs(ensemble.equations),
        filter(ensemble),
        members(filter.members) {
    inputs.schedule.initial = model.typical_states();
    samples.reserve(model.outputs().size());
  }

  void start_all(double start_time) {
    check_finite({&start_time, 1}, "time");
    inputs.restart(time = start_time);
    filter.begin(run_to(time));
    samples.clear();
  }

  void take_states(Values states) {
    check_size(states.size(), model.states().size(), "states");
    check_finite(states, "states");
    inputs.schedule.initial.assign(states.begin(), states.end());
  }

  void fire(std::size_t event, double amount, std::optional<double> volume) {
    check_index(event, model.events().size(), "event");
    check_finite({&amount, 1}, "amount");
    if (amount == 0) return;
    filter.for_each_solver([&](Solver& solver) {
      solver.fire(static_cast<int>(event), Lanes::Constant(amount), Lanes::Ones(), volume);
    });
    require_a_member();
  }

  RunView run_to(double end) {
    grid = {{time, true}, {end, true}};
    return {&inputs.schedule, &grid};
  }

  void require_a_member() {
    if (members.leader() >= 0) return;
    if (const auto& emptied = members.solvers[0].emptied(0))
      throw DataError(text("The volume '", model.states()[emptied->state], "' has reached 0 by time ", time,
                           ". Check the units of the events and flows that draw from it."));
    throw TrainingError(text("Every member of the model has diverged by time ", time, ".",
                             scaler_fault(ensemble.dynamics[0], ensemble.data.members[0], members.solvers[0],
                                          0, inputs.schedule)));
  }

  void require_uncertainty() {
    if (ensemble.data.bands.empty()) throw ModelError("This model was never trained, so it has no bands.");
    if (!filter.has_uncertainty())
      throw Error("This simulator has dropped its uncertainty, so it has no bands and takes no samples.");
    require_a_member();
  }

  void check_end(double end) const {
    if (!(end >= time && end < kInfinity))
      throw Error(text("Cannot advance from time ", time, " to ", end, "."));
    if (const std::optional<double> dt = ensemble.data.dt; dt && end - time > *dt * limits::steps)
      check_limit((end - time) / *dt, limits::steps, "steps in one call");
  }

  void advance_to(double end) {
    const RunView run = run_to(end);
    filter.for_each_solver([&](Solver& solver) {
      solver.redirect(run);
      if (end > time) solver.advance();
    });
    time = end;
    filter.drop_runaways();
    require_a_member();
  }

  /// Of all columns.
  Values mean() {
    require_a_member();
    members.survey();
    return {members.mean.data(), static_cast<std::size_t>(columns.size)};
  }

  void read(int first, int last, Results results) {
    check_size(results.size(), last - first, "results");
    std::ranges::copy(mean().subspan(first, last - first), results.begin());
  }

  /// Goes on from the numbers of a snapshot.
  void take_up(const Snapshot& snapshot) {
    const double* next = snapshot.numbers.data() + 1;
    time = *next++;
    inputs.for_each_saved([&](double& value) { value = *next++; });
    filter.restore(run_to(time), next);
    samples.clear();
  }

  Model model;
  const Ensemble& ensemble;
  TableLayout columns;
  std::vector<std::string> term_names;
  HostInputs inputs;
  RunFilter filter;
  MemberSolvers& members;
  Grid grid;
  double time = 0;
  std::vector<LiveSample> samples;  ///< the last that were observed
  const double model_checksum = checksum(model);
  std::size_t snapshot_size = 0;
};

}  // namespace hybridfit
