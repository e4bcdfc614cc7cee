#include "hybridfit/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "prediction/arguments.hpp"
#include "prediction/host_inputs.hpp"
#include "prediction/named_start.hpp"
#include "prediction/run_filter.hpp"
#include "prediction/step_derivatives.hpp"
#include "simulation/scaler_fault.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// Tells the snapshots of different models apart.
double checksum(const Model& model) {
  double sum = 0;
  for (const Member& member : model.members())
    for (const auto* values : {&member.weights, &member.parameters, &member.initial})
      sum = std::accumulate(values->begin(), values->end(), sum);
  for (const Constant& constant : model.process().constants) sum += constant.value;
  return sum;
}

}  // namespace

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

void Simulator::observe(Values outputs, std::span<const signed char> censored) {
  Workspace& w = *workspace_;
  check_size(outputs.size(), w.model.outputs().size(), "outputs");
  if (!censored.empty()) check_size(censored.size(), outputs.size(), "sides");
  w.require_uncertainty();
  w.samples.clear();
  for (int o = 0; o < length(outputs); ++o) {
    if (std::isinf(outputs[o])) refuse_number(w.model.outputs()[o]);
    const int side = censored.empty() ? 0 : std::clamp<int>(censored[o], -1, 1);
    if (!std::isnan(outputs[o])) w.samples.push_back({o, outputs[o], static_cast<signed char>(side)});
  }
  w.filter.observe(w.time, w.samples);
}

bool Simulator::was_outlier(std::size_t output) const {
  check_index(output, model().outputs().size(), "output");
  return std::ranges::any_of(workspace_->samples, [&](const LiveSample& sample) {
    return sample.outlier && std::cmp_equal(sample.output, output);
  });
}

bool Simulator::unusual() const { return workspace_->filter.unusual(); }

void Simulator::parameters(Results parameters) const {
  const std::vector<Estimate>& typical = model().parameters();
  check_size(parameters.size(), typical.size(), "parameters");
  for (int p = 0; p < length(typical); ++p)
    parameters[p] = typical[p].value + workspace_->filter.changes()[p];
}

void Simulator::rate_factors(Results factors) const {
  const std::vector<bool>& exponents = workspace_->ensemble.equations.exponents;
  check_size(factors.size(), exponents.size(), "factors");
  const auto changes = workspace_->filter.changes().tail(length(factors));
  for (int j = 0; j < length(factors); ++j) factors[j] = exponents[j] ? std::exp(changes[j]) : 1 + changes[j];
}

void Simulator::bands(Results low, Results high) {
  Workspace& w = *workspace_;
  for (const Results side : {low, high}) check_size(side.size(), w.model.outputs().size(), "outputs");
  w.require_uncertainty();
  const Values mean = w.mean();
  const Eigen::VectorXd& variances = w.filter.run_variances();
  for (int o = 0, c = w.columns.outputs; o < length(low); ++o, ++c)
    std::tie(low[o], high[o]) = w.filter.bands.around(o, mean[c], variances[c] + w.members.variance[c]);
}

void Simulator::state_errors(Results errors) {
  Workspace& w = *workspace_;
  check_size(errors.size(), w.model.states().size(), "states");
  w.require_uncertainty();
  w.members.survey();
  const Eigen::VectorXd& variances = w.filter.run_variances();
  for (int i = 0; i < length(errors); ++i)
    errors[i] = w.filter.model_factor(i) * std::sqrt(variances[i] + w.members.variance[i]);
}

void Simulator::drop_uncertainty() { workspace_->filter.drop_uncertainty(); }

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
