#include "hybridfit/simulator.hpp"

#include <algorithm>

#include "prediction/named_start.hpp"
#include "prediction/simulator_workspace.hpp"
#include "prediction/step_derivatives.hpp"

namespace hybridfit {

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
  w.inputs.take(w.time, start.inputs, {});
  for (const int signal : start.assumed_slopes) w.inputs.assumed[signal] = true;
  w.inputs.schedule.initial = start.states;
  w.inputs.schedule.first_samples = start.samples;
  w.start_all(time);
  if (w.members.leader() < 0)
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

void Simulator::set_values(const Named& values) {
  Simulator changed(model().with_values(values));
  Snapshot snapshot;
  save(snapshot);
  Workspace& w = *changed.workspace_;
  w.take_up(snapshot);
  for (int p = 0; p < length(w.ensemble.parameters); ++p)
    if (values.contains(w.ensemble.parameters[p].name)) w.filter.forget_parameter(p);
  *this = std::move(changed);
}

const Model& Simulator::model() const { return workspace_->model; }

void Simulator::set_inputs(Values inputs) { set_inputs(inputs, {}); }

void Simulator::set_inputs(Values inputs, Values slopes) {
  Workspace& w = *workspace_;
  check_finite(inputs, "inputs");
  check_finite(slopes, "slopes");
  w.inputs.take(w.time, inputs, slopes);
  w.advance_to(w.time);
}

void Simulator::update_inputs(Values inputs, Values slopes) {
  Workspace& w = *workspace_;
  w.inputs.take(w.time, inputs, slopes);
  w.filter.for_each_solver([&](Solver& solver) { solver.reread(inputs); });
}

void Simulator::advance_to(double time) {
  Workspace& w = *workspace_;
  w.check_end(time);
  for (const double switch_time : w.ensemble.equations.switch_times)
    if (switch_time > w.time && switch_time < time) w.advance_to(switch_time);
  w.advance_to(time);
}

void Simulator::fire(std::size_t event, double amount) { workspace_->fire(event, amount, {}); }

void Simulator::fire_into(std::size_t event, double amount, double volume) {
  check_finite({&volume, 1}, "volume");
  workspace_->fire(event, amount, volume);
}

void Simulator::derivatives(double time, Results by_states, Results by_inputs) const {
  Workspace& w = *workspace_;
  w.check_end(time);
  w.require_a_member();
  step_derivatives(w.ensemble, w.members, w.inputs.schedule, w.time, time, by_states, by_inputs);
}

double Simulator::time() const { return workspace_->time; }

void Simulator::states(Results states) { workspace_->read(0, workspace_->columns.outputs, states); }

void Simulator::inputs(Results inputs) const {
  Workspace& w = *workspace_;
  check_size(inputs.size(), w.model.inputs().size(), "inputs");
  for (int s = 0; s < length(inputs); ++s) inputs[s] = w.inputs.at(s, w.time);
}

void Simulator::outputs(Results outputs) {
  workspace_->read(workspace_->columns.outputs, workspace_->columns.terms, outputs);
}

void Simulator::terms(Results terms) {
  workspace_->read(workspace_->columns.terms, workspace_->columns.rates, terms);
}

void Simulator::rates(Results rates) {
  workspace_->read(workspace_->columns.rates, workspace_->columns.network_inputs, rates);
}

bool Simulator::in_domain() {
  Workspace& w = *workspace_;
  const Values point = w.mean();
  return w.ensemble.data.domain.contains(point, point.subspan(w.columns.network_inputs));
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
    if (kind == Kind::input) return w.inputs.at(place, w.time);
    return w.mean()[first + place];
  }
  std::vector<std::string> known;
  for (const auto& group : groups)
    known.insert(known.end(), names(group.first).begin(), names(group.first).end());
  refuse_name(name, known, "variable");
}

bool Simulator::diverged(std::size_t member) const {
  check_index(member, workspace_->members.solvers.size(), "member");
  return workspace_->members.solvers[member].failed(0);
}

void Simulator::member_states(std::size_t member, Results states) const {
  check_index(member, workspace_->members.solvers.size(), "member");
  const LaneBuffer& values = workspace_->members.solvers[member].states();
  check_size(states.size(), values.size(), "states");
  for (int i = 0; i < length(values); ++i) states[i] = values[i][0];
}

void Simulator::set_member_states(std::size_t member, Values states) {
  check_index(member, workspace_->members.solvers.size(), "member");
  workspace_->take_states(states);
  workspace_->filter.restart_member(static_cast<int>(member), workspace_->run_to(time()));
}

void Simulator::save(Snapshot& snapshot) const {
  Workspace& w = *workspace_;
  snapshot.numbers = {w.model_checksum, w.time};
  w.inputs.for_each_saved([&](double value) { snapshot.numbers.push_back(value); });
  w.filter.save(snapshot.numbers);
}

void Simulator::restore(const Snapshot& snapshot) {
  Workspace& w = *workspace_;
  if (snapshot.numbers.size() != w.snapshot_size || snapshot.numbers[0] != w.model_checksum)
    throw Error("This snapshot was not saved by a simulator of this model.");
  w.take_up(snapshot);
}

}  // namespace hybridfit
