#include "hybridfit/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "prediction/arguments.hpp"
#include "prediction/member_mean.hpp"
#include "prediction/named_start.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// Tells the snapshots of different models apart.
double checksum(const Model& model) {
  double sum = 0;
  for (const Member& member : model.members())
    for (const auto* values : {&member.weights, &member.parameters, &member.initial})
      sum = std::accumulate(values->begin(), values->end(), sum);
  return sum;
}

}  // namespace

/// The host's inputs become a schedule with one straight piece for each, and each call a grid with two stops.
struct Simulator::Workspace {
  explicit Workspace(const Model& source)
      : model(source),
        ensemble(model.ensemble()),
        columns(table_layout(ensemble.equations)),
        term_names(names_of(model.process().terms)),
        point(columns.size),
        peaks(model.members().size()),
        sorted_peaks(peaks.size()),
        assumed(model.inputs().size()) {
    schedule.initial = model.typical_states();
    schedule.first_samples.assign(model.outputs().size(), kMissing);
    schedule.curves.assign(model.inputs().size(), Curve{{Piece{}}});
    for (std::size_t m = 0; m < model.members().size(); ++m) {
      solvers.emplace_back(ensemble.dynamics[m]);
      numbers.emplace_back(ensemble.equations, model.members()[m]);
    }
  }

  Piece& input(int signal) { return schedule.curves[signal].pieces[0]; }

  /// Puts a member at the schedule's starting states.
  void start(std::size_t member) {
    const RunView run[] = {run_to(time)};
    solvers[member].begin(run, numbers[member], stepping_of(ensemble.data.integrator, ensemble.data.dt));
    peaks[member] = 0;
  }

  void start_all(double start_time) {
    check_finite({&start_time, 1}, "time");
    time = start_time;
    for (Curve& curve : schedule.curves) curve.pieces[0].start = time;
    for (std::size_t m = 0; m < solvers.size(); ++m) start(m);
  }

  void take_states(Values states) {
    check_size(states.size(), model.states().size(), "states");
    check_finite(states, "states");
    schedule.initial.assign(states.begin(), states.end());
  }

  /// NaN keeps an input as it is.
  void take_inputs(Values inputs, Values slopes) {
    const std::vector<Signal>& signals = ensemble.equations.signals;
    check_size(inputs.size(), signals.size(), "inputs");
    if (!slopes.empty()) check_size(slopes.size(), signals.size(), "slopes");
    const auto slope = [&](int s) { return slopes.empty() ? kMissing : slopes[s]; };
    const auto given = [&](int s) { return !std::isnan(inputs[s]) || !std::isnan(slope(s)); };
    for (int s = 0; s < length(signals); ++s) {
      if (std::isinf(inputs[s]) || std::isinf(slope(s))) refuse_number(signals[s].name);
      const int own = signals[s].input;
      if (assumed[s] && std::isnan(inputs[s]) && std::abs(inputs[own] - value_of(input(own), time)) > 0)
        throw DataError(text("'", signals[own].name, "' changes, so give '", signals[s].name,
                             "' too: the equations use this rate of change."));
    }
    for (int s = 0; s < length(signals); ++s) {
      if (!given(s)) continue;
      const double value = std::isnan(inputs[s]) ? value_of(input(s), time) : inputs[s];
      input(s) = {time, {value, std::isnan(slope(s)) ? 0 : slope(s)}};
      assumed[s] = false;
    }
    for (int s = 0; s < length(signals); ++s) {
      const int own = signals[s].input;
      if (signals[s].slope && (given(s) || given(own)))
        input(own) = {time,
                      {value_of(input(own), time), value_of(input(s), time), input(s).coefficients[1] / 2}};
    }
  }

  void fire(std::size_t event, double amount, std::optional<double> volume) {
    check_index(event, model.events().size(), "event");
    check_finite({&amount, 1}, "amount");
    if (amount == 0) return;
    for (Solver& solver : solvers)
      solver.fire(static_cast<int>(event), Lanes::Constant(amount), Lanes::Ones(), volume);
    require_a_member();
  }

  /// Visits what a snapshot holds beside the solvers.
  template <class Visit>
  void for_each_saved(const Visit& visit) {
    visit(time);
    for (Curve& curve : schedule.curves) {
      visit(curve.pieces[0].start);
      for (double& coefficient : curve.pieces[0].coefficients) visit(coefficient);
    }
    for (auto* values : {&peaks, &assumed})
      for (double& value : *values) visit(value);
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
  std::vector<std::string> term_names;
  std::deque<Solver> solvers;
  std::vector<Numbers> numbers;  ///< of each member
  Schedule schedule;
  Grid grid;
  double time = 0;
  std::vector<double> point, peaks, sorted_peaks;
  std::vector<double> assumed;  ///< 1 for the der() of an input that stands at its `missing` value
  const double model_checksum = checksum(model);
  std::size_t snapshot_size = 0;
};

Simulator::Simulator(const Model& model) : workspace_(std::make_unique<Workspace>(model)) {
  workspace_->start_all(0);
  Snapshot snapshot;
  save(snapshot);
  workspace_->snapshot_size = snapshot.numbers.size();
}

Simulator::Simulator(const Model& model, double time, Values states, Values inputs) : Simulator(model) {
  reset(time, states);
  set_inputs(inputs);
}

Simulator Simulator::by_name(const Model& model, double time, const Named& states, const Named& inputs) {
  const NamedStart start = named_start(model.ensemble(), time, states, inputs);
  Simulator simulator(model);
  Workspace& w = *simulator.workspace_;
  w.take_inputs(start.inputs, {});
  for (const int signal : start.assumed_slopes) w.assumed[signal] = true;
  w.schedule.initial = start.states;
  w.schedule.first_samples = start.samples;
  w.start_all(time);
  if (std::ranges::all_of(w.solvers, [](const Solver& solver) { return solver.failed(0); }))
    throw DataError("[initial] gives a state that is not finite from these values.");
  w.advance_to(time);
  return simulator;
}

Simulator::Simulator(const Simulator& other) : Simulator(other.workspace_->model) {
  Snapshot snapshot;
  other.save(snapshot);
  restore(snapshot);
}
Simulator& Simulator::operator=(const Simulator& other) { return *this = Simulator(other); }
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

void Simulator::reset(double time, Values states) {
  workspace_->take_states(states);
  workspace_->start_all(time);
}

void Simulator::set_inputs(Values inputs) { set_inputs(inputs, {}); }

void Simulator::set_inputs(Values inputs, Values slopes) {
  Workspace& w = *workspace_;
  check_finite(inputs, "inputs");
  check_finite(slopes, "slopes");
  w.take_inputs(inputs, slopes);
  w.advance_to(w.time);
}

void Simulator::update_inputs(Values inputs, Values slopes) {
  Workspace& w = *workspace_;
  w.take_inputs(inputs, slopes);
  for (Solver& solver : w.solvers) solver.reread(inputs);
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

void Simulator::fire(std::size_t event, double amount) { workspace_->fire(event, amount, {}); }

void Simulator::fire_into(std::size_t event, double amount, double volume) {
  check_finite({&volume, 1}, "volume");
  workspace_->fire(event, amount, volume);
}

double Simulator::time() const { return workspace_->time; }

void Simulator::states(Results states) { workspace_->mean(0, workspace_->columns.outputs, states); }

void Simulator::inputs(Results inputs) const {
  Workspace& w = *workspace_;
  check_size(inputs.size(), w.schedule.curves.size(), "inputs");
  for (int s = 0; s < length(inputs); ++s) inputs[s] = value_of(w.input(s), w.time);
}

void Simulator::outputs(Results outputs) {
  workspace_->mean(workspace_->columns.outputs, workspace_->columns.terms, outputs);
}

void Simulator::terms(Results terms) {
  workspace_->mean(workspace_->columns.terms, workspace_->columns.rates, terms);
}

void Simulator::rates(Results rates) {
  workspace_->mean(workspace_->columns.rates, workspace_->columns.network_inputs, rates);
}

bool Simulator::in_domain() {
  Workspace& w = *workspace_;
  w.mean(0, w.columns.size, w.point);
  return w.ensemble.data.domain.contains(w.point, std::span(w.point).subspan(w.columns.network_inputs));
}

const std::vector<std::string>& Simulator::names(Kind kind) const {
  const Model& model = workspace_->model;
  switch (kind) {
    case Kind::state: return model.states();
    case Kind::input: return model.inputs();
    case Kind::output: return model.outputs();
    case Kind::term: return workspace_->term_names;
    case Kind::rate: return model.rates();
    default: return model.events();
  }
}

std::size_t Simulator::index(Kind kind, std::string_view name) const {
  constexpr const char* words[] = {"state", "input", "output", "term", "rate", "event"};
  return place_of(name, names(kind), words[static_cast<int>(kind)]);
}

double Simulator::value(std::string_view name) {
  Workspace& w = *workspace_;
  const std::pair<Kind, int> groups[] = {{Kind::state, 0},
                                         {Kind::input, 0},
                                         {Kind::output, w.columns.outputs},
                                         {Kind::term, w.columns.terms},
                                         {Kind::rate, w.columns.rates}};
  for (const auto& [kind, first] : groups) {
    const int place = static_cast<int>(std::ranges::find(names(kind), name) - names(kind).begin());
    if (place == length(names(kind))) continue;
    if (kind == Kind::input) return value_of(w.input(place), w.time);
    double mean = 0;
    w.mean(first + place, first + place + 1, {&mean, 1});
    return mean;
  }
  std::vector<std::string> known;
  for (const auto& group : groups)
    known.insert(known.end(), names(group.first).begin(), names(group.first).end());
  refuse_name(name, known, "variable");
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

void Simulator::set_member_states(std::size_t member, Values states) {
  check_index(member, workspace_->solvers.size(), "member");
  workspace_->take_states(states);
  workspace_->start(member);
}

void Simulator::save(Snapshot& snapshot) const {
  Workspace& w = *workspace_;
  snapshot.numbers.assign(1, w.model_checksum);
  w.for_each_saved([&](double value) { snapshot.numbers.push_back(value); });
  for (const Solver& solver : w.solvers) solver.save(0, snapshot.numbers);
}

void Simulator::restore(const Snapshot& snapshot) {
  Workspace& w = *workspace_;
  if (snapshot.numbers.size() != w.snapshot_size || snapshot.numbers[0] != w.model_checksum)
    throw Error("This snapshot was not saved by a simulator of this model.");
  const double* next = snapshot.numbers.data() + 1;
  w.for_each_saved([&](double& value) { value = *next++; });
  const RunView run = w.run_to(w.time);
  for (Solver& solver : w.solvers) {
    solver.redirect(run);
    next = solver.restore(0, next);
  }
}

}  // namespace hybridfit
