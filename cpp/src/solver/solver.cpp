#include "solver/solver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// A few units in the last place of a time.
double hair(double time) { return 2e-15 * std::abs(time) + 1e-300; }

constexpr double kVotesToSwitch = 6;
/// A step's length times the fastest rate: about half of what RK4 can bear.
constexpr double kStiff = 1.3;

}  // namespace

Solver::Solver(const Dynamics& dynamics, const Team* team)
    : dynamics_(dynamics),
      team_(team),
      stepper_(dynamics),
      added_volumes_(dynamics.equations.process.inputs.size(), Lanes::Zero()) {}

double Solver::negligible(int state) const {
  return dynamics_.scales[state].floor *
         (stepping_.tolerance > 0 ? stepping_.tolerance : kPredictionTolerance);
}

void Solver::enter(int l, const RunView& run) {
  const Grid& grid = *run.grid;
  Lane& lane = lanes_[l];
  lane.run = run;
  lane.stop = lane.firing = 0;
  lane.steps_left = static_cast<double>(stepping_.spare_steps) + 2.0 * length(grid) +
                    (grid.back().time - grid.front().time) / stepping_.longest_step;
  clock_.now[l] = clock_.earliest[l] = clock_.latest[l] = target_[l] = grid.front().time;
  fired_at_[l] = kMissing;
  stepper_.feed.attach(l, *run.schedule);
}

void Solver::begin(std::span<const RunView> runs, const Numbers& numbers, const Stepping& stepping,
                   Trace* trace) {
  stepping_ = stepping;
  trace_ = trace;
  stepper_.weights = numbers.weights;
  numbers.write_coefficients(dynamics_.equations.layout, stepper_.frame.data());
  // Error control cannot see what falls between the stages. So without dt, steps start short, and stay short
  // where the balances hold a function of time.
  const double short_step =
      dynamics_.duration * (stepping.tolerance > 1e-3 || stepping.checked ? 0.04 : 0.005);
  const bool free = std::isinf(stepping.longest_step);
  if (free && dynamics_.equations.balances_use_time) stepping_.longest_step = short_step;
  wanted_.setConstant(free ? short_step : stepping.longest_step);
  implicit_.setConstant(stepping.method == Integrator::implicit);
  for (int l = 0; l < kLanes; ++l) {
    // A spare lane stands still at the start of the first run.
    const bool spare = l >= length(runs);
    lanes_[l] = {.run = {}, .failed = spare};
    enter(l, runs[spare ? 0 : l]);
    arrived_[l] = !spare;
  }
  set_initial_states(numbers);
  for (int i = 0; i < length(dynamics_.scales); ++i) {
    const Lanes floor = Lanes::Constant(dynamics_.scales[i].floor), start = stepper_.states[i].abs();
    stepper_.floors[i] = choose(start, start.min(floor).max(1e-12 * floor), floor);
  }
  // A fast equilibrium that is exactly at rest never disturbs RK4, but makes its derivatives explode.
  if (chooses_methods()) turn_implicit(Lanes::Ones(), wanted_ / 4);
}

void Solver::redirect(const RunView& run) {
  for (int l = 0; l < kLanes; ++l) enter(l, run);
}

void Solver::reread(std::span<const double> inputs) {
  for (int l = 0; l < kLanes; ++l) stepper_.feed.attach(l, *lanes_[l].run.schedule);
  for (int i = 0; i < length(added_volumes_); ++i)
    if (!std::isnan(inputs[i])) added_volumes_[i].setZero();
}

template <class Self, class Visit>
void Solver::for_each_saved(Self& solver, int l, const Visit& visit) {
  for (auto* values : {&solver.stepper_.states, &solver.stepper_.floors, &solver.added_volumes_})
    for (auto& value : *values) visit(value[l]);
  for (auto* value : {&solver.fired_at_, &solver.wanted_, &solver.implicit_}) visit((*value)[l]);
  visit(solver.lanes_[l].votes);
  visit(solver.lanes_[l].failed);
}

void Solver::save(int l, std::vector<double>& memory) const {
  for_each_saved(*this, l, [&](double value) { memory.push_back(value); });
  memory.push_back(lanes_[l].emptied ? lanes_[l].emptied->state : -1);
}

const double* Solver::restore(int l, const double* memory) {
  for_each_saved(*this, l, [&]<class Value>(Value& value) { value = static_cast<Value>(*memory++); });
  const double emptied = *memory++;
  lanes_[l].emptied.reset();
  if (emptied >= 0 && emptied < length(stepper_.states)) lanes_[l].emptied = {static_cast<int>(emptied), -1};
  return memory;
}

void Solver::copy_lane(int l, const Solver& from) {
  const auto copy = [&](Lanes& own, const Lanes& other) { own[l] = other[0]; };
  const auto copy_all = [&](LaneBuffer& own, const LaneBuffer& other) {
    for (int i = 0; i < length(own); ++i) copy(own[i], other[i]);
  };
  lanes_[l] = from.lanes_[0];
  copy_all(stepper_.states, from.stepper_.states), copy_all(stepper_.floors, from.stepper_.floors);
  copy_all(added_volumes_, from.added_volumes_);
  for (const auto part : {&Solver::fired_at_, &Solver::target_, &Solver::wanted_, &Solver::implicit_})
    copy(this->*part, from.*part);
  for (const auto part : {&Clock::now, &Clock::earliest, &Clock::latest})
    copy(clock_.*part, from.clock_.*part);
  stepper_.feed.attach(l, *lanes_[l].run.schedule);
}

void Solver::set_initial_states(const Numbers& numbers) {
  const Equations& equations = dynamics_.equations;
  LaneBuffer &states = stepper_.states, &open = stepper_.next;
  for (int l = 0; l < kLanes; ++l) {
    const Schedule& schedule = *lanes_[l].run.schedule;
    const double* initial = lanes_[l].run.initial ? lanes_[l].run.initial : schedule.initial.data();
    for (int i = 0; i < length(states); ++i)
      states[i][l] = std::isnan(numbers.initial[i][l]) ? initial[i] : numbers.initial[i][l];
    for (int o = 0; o < length(schedule.first_samples); ++o)
      stepper_.frame[equations.layout.samples + o][l] = schedule.first_samples[o];
    for (int j = 0; j < length(equations.fitted_states); ++j)
      if (double& state = states[equations.fitted_states[j]][l]; std::isnan(state))
        state = numbers.typical_initial[j];
  }
  for (int i = 0; i < length(states); ++i) {
    open[i] = states[i].isNaN().cast<double>();
    states[i] = choose(open[i], Lanes::Zero(), states[i]);
  }
  for (int k = 0; k < length(equations.initial); ++k)
    if (const Lanes& lanes = open[equations.initial[k].state]; any(lanes)) jump(dynamics_.initial[k], lanes);
}

Lanes* Solver::load_point() {
  Lanes* frame = stepper_.frame.data();
  stepper_.feed.write(clock_.now, frame);
  std::ranges::copy(stepper_.states, frame);
  return frame;
}

const Lanes* Solver::evaluate(const Function& function) {
  Lanes* frame = load_point();
  function.evaluate(frame, stepper_.weights);
  return frame;
}

const Lanes* Solver::evaluate_reported(const Function& function) {
  Lanes* frame = load_point();
  for (int i = 0; i < length(dynamics_.scales); ++i)
    if (dynamics_.scales[i].guard != Guard::none)
      frame[i] = (frame[i] < Lanes::Constant(-2 * negligible(i))).select(frame[i], frame[i].max(0.0));
  function.evaluate(frame, stepper_.weights);
  return frame;
}

void Solver::jump(const Function& function, const Lanes& lanes) {
  const Lanes* frame = evaluate(function);
  Lanes spoilt = Lanes::Zero();
  for (int i = 0; i < function.size(); ++i) spoilt += function.value(frame, i) * 0;
  Lanes jumping = lanes;
  for (int l = 0; l < kLanes; ++l)
    if (lanes[l] != 0 && std::isnan(spoilt[l])) fail(l), jumping[l] = 0;
  for (const int volume : dynamics_.equations.volumes)
    watch_volume(volume, choose(jumping, function.value(frame, volume), stepper_.states[volume]), true);
  for (int i = 0; i < function.size(); ++i)
    stepper_.states[i] = choose(jumping, function.value(frame, i), stepper_.states[i]);
  if (!trace_) return;
  const std::size_t record = trace_->reserve(function.record_size());
  function.record(frame, trace_->at(record));
  // The other lanes may have divided by their amount of 0; they take on the record of a lane that jumps.
  int model;
  jumping.maxCoeff(&model);
  for (Lanes& value : std::span(trace_->at(record), function.record_size()))
    value = choose(jumping, value, Lanes::Constant(value[model]));
  if (any(jumping)) trace_->entries.push_back({.jump = &function, .lanes = jumping, .record = record});
}

void Solver::fire(int event, const Lanes& amounts, const Lanes& lanes, std::optional<double> volume) {
  const Layout& layout = dynamics_.equations.layout;
  const Process& process = dynamics_.equations.process;
  stepper_.frame[layout.amounts + event] = amounts;
  // Boluses of one time follow each other, though a logged volume only shows their sum.
  for (Lanes& added : added_volumes_) added = (clock_.now == fired_at_).select(added, Lanes::Zero());
  fired_at_ = clock_.now;
  if (const int input = index_of(process.inputs, process.events[event].volume); input >= 0) {
    for (int l = 0; l < kLanes; ++l)
      stepper_.frame[layout.before + input][l] =
          volume.value_or(lanes_[l].run.schedule->curves[input].just_before(clock_.now[l])) +
          added_volumes_[input][l];
    added_volumes_[input] += amounts * lanes;
  }
  jump(dynamics_.events[event], lanes);
}

void Solver::watch_volume(int state, const Lanes& after, bool by_event) {
  const double empty = 1e-6 * dynamics_.scales[state].size;
  if (after.minCoeff<Eigen::PropagateNumbers>() > empty) return;
  for (int l = 0; l < kLanes; ++l) {
    if (lanes_[l].failed || !(stepper_.states[state][l] > empty && after[l] <= empty)) continue;
    lanes_[l].emptied = {state, by_event ? lanes_[l].firing - 1 : -1};
    fail(l);
  }
}

void Solver::fail(int lane) {
  lanes_[lane].failed = true;
  moving_[lane] = leaving_[lane] = arrived_[lane] = 0;
}

bool Solver::advance() {
  arrived_.setZero();
  for (int l = 0; l < kLanes; ++l)
    moving_[l] = !lanes_[l].failed && lanes_[l].stop + 1 < length(*lanes_[l].run.grid);
  leaving_ = moving_;
  while (any(moving_)) {
    if (team_) team_->check();
    if (any(leaving_)) leave_stops();
    take_step();
  }
  return any(arrived_);
}

void Solver::leave_stops() {
  const auto due = [&](int l) -> const Firing* {
    const std::vector<Firing>& firings = lanes_[l].run.schedule->firings;
    const int next = lanes_[l].firing;
    return leaving_[l] != 0 && next < length(firings) && firings[next].time <= clock_.now[l] ? &firings[next]
                                                                                             : nullptr;
  };
  for (const int none = length(dynamics_.events); none > 0;) {
    int event = none;
    for (int l = 0; l < kLanes; ++l)
      if (const Firing* firing = due(l)) event = std::min(event, firing->event);
    if (event == none) break;
    Lanes amounts = Lanes::Zero(), lanes = Lanes::Zero();
    for (int l = 0; l < kLanes; ++l)
      if (const Firing* firing = due(l); firing && firing->event == event)
        amounts[l] = firing->amount, lanes[l] = 1, ++lanes_[l].firing;
    fire(event, amounts, lanes);
  }

  for (int l = 0; l < kLanes; ++l) {
    if (leaving_[l] == 0) continue;
    target_[l] = (*lanes_[l].run.grid)[lanes_[l].stop + 1].time;
    clock_.earliest[l] = clock_.now[l] + hair(clock_.now[l]);
    clock_.latest[l] = target_[l] - hair(target_[l]);
  }
  leaving_.setZero();
}

/// Where a step takes a state below zero that should not go there, the share of the step to try instead;
/// else 1.
Lanes Solver::crossings() const {
  Lanes share = Lanes::Ones();
  for (int i = 0; i < length(dynamics_.scales); ++i) {
    const Guard guard = dynamics_.scales[i].guard;
    if (guard == Guard::none ||
        (guard != Guard::declared && stepping_.tolerance == 0 && !dynamics_.equations.has_network()))
      continue;
    const Lanes &before = stepper_.states[i], &after = stepper_.next[i];
    const double floor = -negligible(i);
    if (!(after.minCoeff<Eigen::PropagateNumbers>() < floor)) continue;
    for (int l = 0; l < kLanes; ++l) {
      // The equations themselves may lead below zero: a state that is already there, or falls at 0, may go
      // on.
      const bool meant = before[l] < floor || (before[l] <= 0 && stepper_.first_slope(i)[l] < 0) ||
                         step_.length[l] < 1e3 * hair(clock_.now[l]);
      if (after[l] < floor && !meant) share[l] = 0.5;
    }
  }
  return share;
}

HYBRIDFIT_KERNEL void Solver::take_step() {
  // Equal steps to the next stop, and none longer than wanted but for rounding.
  const Lanes remaining = target_ - clock_.now;
  const Lanes pieces = (remaining / wanted_ - 1e-7).ceil().max(1.0);
  step_.length = choose(moving_, remaining / pieces, Lanes::Zero());
  step_.implicit = implicit_ * moving_;
  step_.any_implicit = any(step_.implicit);

  const std::size_t record = trace_ ? trace_->reserve(step_.stages() * dynamics_.balances.record_size()) : 0;
  stepper_.attempt(clock_, step_, stepping_.tolerance, trace_ ? trace_->at(record) : nullptr);

  const Lanes share = crossings();
  const Lanes accepted = (stepper_.error <= Lanes::Ones())
                             .select((share < Lanes::Ones()).select(Lanes::Zero(), moving_), Lanes::Zero());
  for (const int volume : dynamics_.equations.volumes)
    watch_volume(volume, choose(accepted, stepper_.next[volume], stepper_.states[volume]), false);
  Lanes largest = Lanes::Zero();
  for (int i = 0; i < length(stepper_.states); ++i) {
    stepper_.states[i] = choose(accepted, stepper_.next[i], stepper_.states[i]);
    largest = largest.max(stepper_.states[i].abs() * (1 / dynamics_.scales[i].size));
  }
  clock_.now =
      choose(accepted, (pieces == Lanes::Ones()).select(target_, clock_.now + step_.length), clock_.now);
  choose_lengths(accepted, share);

  for (int l = 0; l < kLanes; ++l) {
    if (moving_[l] == 0) continue;
    Lane& lane = lanes_[l];
    const bool stuck =
        accepted[l] == 0 && (wanted_[l] < hair(clock_.now[l]) + 1e-40 * remaining[l] ||
                             (stepping_.tolerance == 0 && share[l] == 1 && step_.implicit[l] == 0));
    if (stuck || --lane.steps_left < 0 || largest[l] > stepping_.largest_state) {
      fail(l);
    } else if (accepted[l] != 0) {
      if (pieces[l] > 1) continue;
      const bool report = (*lane.run.grid)[++lane.stop].report;
      (report ? arrived_ : leaving_)[l] = 1;
      moving_[l] = !report;
    }
  }
  if (chooses_methods()) choose_methods(accepted, pieces);
  if (trace_) record_step(record, accepted);
}

void Solver::choose_lengths(const Lanes& accepted, const Lanes& share) {
  const Lanes factor = (0.9 / stepper_.error.max(1e-8).sqrt().sqrt()).max(0.2).min(5.0);
  const Lanes proposed = step_.length * factor;
  // A step that a stop cut short says little against the longer one that was wanted.
  const Lanes kept = (factor >= Lanes::Constant(2)).select(proposed.max(wanted_), proposed);
  const Lanes retried = step_.length * factor.min(share);
  wanted_ = choose(moving_, choose(accepted, kept, retried), wanted_).min(stepping_.longest_step);
}

// An accurate step has a stiffness well below 1, so a longer one means that a fast mode has died away and
// only stability holds RK4 back. Implicit steps cost more, so they are only worth it where several would be
// merged. The stages only hint at the stiffness of an explicit step; the Jacobian decides, and is also asked
// now and then without a hint.
void Solver::choose_methods(const Lanes& accepted, const Lanes& pieces) {
  Lanes asked = Lanes::Zero();
  for (int l = 0; l < kLanes; ++l) {
    if (accepted[l] == 0) continue;
    const double stiffness = stepper_.stiffness[l];
    double& votes = lanes_[l].votes;
    if (implicit_[l] != 0) {
      votes = stiffness < kStiff ? votes + 1 : std::max(votes - 1, 0.0);
    } else if (pieces[l] > 4 && step_.length[l] < 0.5 * stepping_.longest_step) {
      votes += stiffness > kStiff ? 1 : 0.125;
    }
    if (votes < kVotesToSwitch) continue;
    votes = 0;
    asked[l] = 1 - std::exchange(implicit_[l], 0);
  }
  if (any(asked)) turn_implicit(asked, step_.length);
}

void Solver::turn_implicit(const Lanes& lanes, const Lanes& length) {
  const Lanes stiffness = length * stepper_.fastest_rate(clock_.now);
  implicit_ = choose(lanes, (stiffness > kStiff && stiffness.isFinite()).cast<double>(), implicit_);
}

void Solver::record_step(std::size_t record, const Lanes& accepted) {
  if (!any(accepted)) return trace_->release_from(record);
  Step taken = step_;
  taken.length *= accepted;
  trace_->entries.push_back({.step = taken, .record = record});
  if (!any(step_.length - taken.length)) return;
  // The stages of a rejected step may be infinite, which even a length of 0 would turn into NaN.
  const int size = dynamics_.balances.record_size();
  Lanes* stages = trace_->at(record);
  for (int i = size; i < step_.stages() * size; ++i)
    stages[i] = choose(accepted, stages[i], stages[i - size]);
}

}  // namespace hybridfit
