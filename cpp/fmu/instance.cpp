#include "instance.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"

namespace hybridfit::fmu {
namespace {

/// The size of the list if the name is not in it.
std::size_t place_of(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) - names.begin();
}

void require_finite(double value, const std::string& name) {
  if (!std::isfinite(value)) throw Error(text("'", name, "' was given ", value, ", but must be finite."));
}

}  // namespace

Instance::Instance(Model model)
    : model_(std::move(model)),
      variables_(variables_of(model_)),
      starts_(model_.typical_states()),
      inputs_(model_.typical_inputs()),
      slopes_(inputs_.size()),
      given_(inputs_.size()),
      triggers_(model_.events().size()),
      states_(starts_.size()),
      outputs_(model_.outputs().size()),
      rates_(model_.rates().size()),
      simulator_(model_, 0, starts_, inputs_) {
  for (const std::string& name : model_.inputs())
    slope_inputs_.push_back(place_of(model_.inputs(), name_of_slope(name)));
}

const Variable& Instance::variable(Reference reference) const {
  if (reference >= variables_.size())
    throw Error(text("No variable has the value reference ", reference, "."));
  return variables_[reference];
}

void Instance::require_initialising(const std::string& what) const {
  if (!initialising_) throw Error(text(what, " can only be set before the simulation starts."));
}

void Instance::set_start_time(double time) {
  require_initialising("The start time");
  require_finite(time, "startTime");
  start_time_ = time;
  settings_changed_ = true;
}

void Instance::finish_initialising() {
  apply_settings();
  initialising_ = false;
  inputs_before_ = inputs_;
}

void Instance::set(Reference reference, double value) {
  const Variable& target = variable(reference);
  require_finite(value, target.name);
  if (target.role == Role::input) {
    require_rate_for(target.index, value);
    inputs_[target.index] = value;
    given_[target.index] = true;
  } else if (target.role == Role::start) {
    require_initialising(target.name);
    starts_[target.index] = value;
  } else if (target.role == Role::event) {
    // Only a change fires, so that the number of doses does not depend on the host's step size.
    Trigger& trigger = triggers_[target.index];
    if (value != trigger.amount) trigger.due = value != 0;
    trigger.amount = value;
  } else if (target.role == Role::total) {
    triggers_[target.index].total = value;
  } else if (target.role == Role::long_pulses) {
    throw Error(text("'", target.name, "' is a Boolean."));
  } else {
    throw Error(text("'", target.name, "' is an output, and cannot be set."));
  }
  settings_changed_ = true;
}

/// A host that drives NAME alone would otherwise get the rate of the training runs.
void Instance::require_rate_for(std::size_t input, double value) const {
  const std::size_t rate = slope_inputs_[input];
  if (initialising_ || rate == inputs_.size() || given_[rate]) return;
  if (std::abs(value - inputs_[input]) > 1e-9 * std::abs(value))
    throw Error(text("'", model_.inputs()[input], "' is driven, but '", model_.inputs()[rate],
                     "', which the equations use, was never set. Drive it with the rate of change."));
}

void Instance::set_boolean(Reference reference, bool value) {
  const Variable& target = variable(reference);
  if (target.role != Role::long_pulses)
    throw Error(text("'", target.name, "' is no Boolean that can be set."));
  require_initialising(target.name);
  long_pulses_ = value;
}

void Instance::set_slope(Reference reference, double slope) {
  const Variable& target = variable(reference);
  if (target.role != Role::input) throw Error(text("'", target.name, "' takes no derivative."));
  require_finite(slope, target.name);
  slopes_[target.index] = slope;
  settings_changed_ = true;
}

void Instance::apply_settings() {
  if (!settings_changed_) return;
  if (initialising_) simulator_.reset(start_time_, starts_);
  simulator_.set_inputs(inputs_, slopes_);
  settings_changed_ = results_known_ = false;
}

double Instance::get(Reference reference) {
  const Variable& source = variable(reference);
  if (source.role == Role::input) return inputs_[source.index];
  if (source.role == Role::start) return starts_[source.index];
  if (source.role == Role::event) return triggers_[source.index].amount;
  if (source.role == Role::total) return triggers_[source.index].total;
  if (source.role == Role::in_domain || source.role == Role::long_pulses)
    throw Error(text("'", source.name, "' is a Boolean."));
  apply_settings();
  if (!results_known_) {
    simulator_.states(states_);
    simulator_.outputs(outputs_);
    simulator_.rates(rates_);
    results_known_ = true;
  }
  return (source.role == Role::state    ? states_
          : source.role == Role::output ? outputs_
                                        : rates_)[source.index];
}

bool Instance::get_boolean(Reference reference) {
  const Variable& source = variable(reference);
  if (source.role == Role::long_pulses) return long_pulses_;
  if (source.role != Role::in_domain) throw Error(text("'", source.name, "' is a Real."));
  apply_settings();
  return simulator_.in_domain();
}

void Instance::step(double from, double length) {
  if (initialising_) throw Error("fmi2DoStep was called before fmi2ExitInitializationMode.");
  if (!(length >= 0 && std::isfinite(length)))
    throw Error(text("Cannot take a step of length ", length, "."));
  // Hosts add up their steps in different ways.
  if (!(std::abs(from - time()) <= 1e-6 * length + 1e-12 * std::abs(from)))
    throw Error(text("The step starts at time ", from, ", but the last one ended at ", time(), "."));

  require_clear_events();
  apply_settings();
  results_known_ = false;
  fire_due_events();
  simulator_.advance_to(std::max(from + length, time()));
  simulator_.inputs(inputs_);  // so that setting one does not move the others back
  inputs_before_ = inputs_;
  note_diverged_members();
}

void Instance::require_clear_events() const {
  for (std::size_t event = 0; event < triggers_.size(); ++event) {
    const Trigger& trigger = triggers_[event];
    const std::string& name = model_.events()[event];
    if (trigger.due && trigger.total != trigger.fired_total)
      throw Error(text("The event '", name, "' is given both an amount and a new '", name_of_total(name),
                       "' at time ", time(), ". Drive only one of them."));
    // A table with the same amount on two rows looks just like one pulse that lasts two steps.
    if (trigger.amount != 0 && !trigger.due && time() > trigger.fired_at && !long_pulses_)
      throw Error(text("The amount of the event '", name, "' is still ", trigger.amount, " at time ", time(),
                       ", which may or may not mean another dose. Drive '", name_of_total(name),
                       "' with the running total instead. If an amount that lasts is one dose, set the ",
                       "parameter 'long_pulses' to true."));
  }
}

void Instance::fire_due_events() {
  for (std::size_t event = 0; event < triggers_.size(); ++event) {
    Trigger& trigger = triggers_[event];
    const double growth = trigger.total - std::exchange(trigger.fired_total, trigger.total);
    const double amount = std::exchange(trigger.due, false) ? trigger.amount : growth;
    if (amount == 0) continue;
    // A held volume has already jumped.
    const std::size_t volume = place_of(model_.inputs(), model_.process().events[event].volume);
    if (volume < inputs_.size() && variables_[volume].held) {
      simulator_.fire_into(event, amount, inputs_before_[volume]);
    } else {
      simulator_.fire(event, amount);
    }
    trigger.fired_at = time();
  }
}

void Instance::note_diverged_members() {
  std::size_t count = 0;
  for (std::size_t member = 0; member < model_.members().size(); ++member)
    count += simulator_.diverged(member);
  if (count > std::exchange(diverged_, count))
    warnings_.push_back(text(count, " of the ", model_.members().size(), " members have diverged by time ",
                             time(), " and are left out."));
}

}  // namespace hybridfit::fmu
