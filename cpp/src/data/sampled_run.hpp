#pragma once

#include <algorithm>
#include <vector>

#include "data/grid.hpp"
#include "data/samples.hpp"

namespace hybridfit {

/// A run that is ready to be fitted.
struct SampledRun {
  Schedule schedule;
  Samples samples;
  Grid all_rows, corners;  ///< both report the sampled times
};

/// Whether a state has samples after the start of some run.
inline bool is_measured(const std::vector<SampledRun>& runs, int state) {
  return std::ranges::any_of(runs, [&](const SampledRun& run) {
    const std::vector<double>& times = run.samples.states[state].times;
    return !times.empty() && times.back() > run.schedule.times[0];
  });
}

}  // namespace hybridfit
