// What an operator can change in a run.
#pragma once

#include <span>

#include "data/schedule.hpp"

namespace hybridfit {

/// Adds to an input, or to each amount of an event, for from <= time < to. Within a run, both times must be
/// reported stops. An input that takes boluses, or whose slope the equations use, cannot be controlled.
struct Control {
  bool is_event = false;
  int index = 0;  ///< of the input or the event
  double from = -kInfinity, to = kInfinity;

  bool acts_at(double time) const { return from <= time && time < to; }
  int variable(const Layout& layout) const { return (is_event ? layout.amounts : layout.inputs) + index; }
};

void apply_control(const Control& control, double change, Schedule& schedule);

}  // namespace hybridfit
