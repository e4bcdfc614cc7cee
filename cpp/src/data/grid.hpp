// The times at which the steps of a run must end.
#pragma once

#include <vector>

#include "data/schedule.hpp"

namespace hybridfit {

struct Stop {
  double time = 0;
  bool report = false;  ///< whether someone wants the states here
};

/// It begins at the run's start, which is always reported.
using Grid = std::vector<Stop>;

/// A run as the solver takes it.
struct RunView {
  const Schedule* schedule = nullptr;
  const Grid* grid = nullptr;
  const double* initial = nullptr;  ///< for each state, in place of the schedule's
};

/// Stops at each row and break up to the last of the `reports`.
Grid grid_through_all_rows(const Schedule& schedule, const std::vector<double>& reports);

/// Of the rows, this stops only at the corners and pulses of the inputs, so that dense logs cost few steps.
Grid grid_through_corners(const Equations& equations, const Schedule& schedule,
                          const std::vector<double>& reports);

}  // namespace hybridfit
