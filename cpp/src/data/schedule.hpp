// What drives a simulation of one run: where it starts, its inputs and its events. No later sample is in
// here.
#pragma once

#include <string>
#include <vector>

#include "data/curve.hpp"
#include "data/rows.hpp"
#include "equations/equations.hpp"

namespace hybridfit {

struct Firing {
  double time = 0;
  int event = 0;
  double amount = 0;
  std::size_t row = 0;  ///< of the run
};

struct Schedule {
  std::string name;
  std::vector<double> times;  ///< distinct, from the run's start
  int skipped_times = 0;      ///< before the start
  std::size_t skipped_rows = 0;
  std::vector<double> initial;        ///< of each state; NaN where it is not sampled
  std::vector<double> first_samples;  ///< of each output, likewise
  std::vector<Curve> curves;          ///< one for each signal
  std::vector<Firing> firings;        ///< in the order in which they fire
  std::vector<double> breaks;         ///< times that no step may cross
  Labels groups;                      ///< under each of Equations::group_columns
};

/// Applies the rules for starts, gaps and events. Throws DataError, and adds what the user should know to
/// `warnings`.
Schedule make_schedule(const Equations& equations, const Rows& rows, const Plugins& plugins,
                       std::vector<std::string>& warnings);

/// Throws StudyError for der() of an input that has no slope.
void check_interpolators(const Equations& equations, const Plugins& plugins);

}  // namespace hybridfit
