#pragma once

#include "data/grid.hpp"
#include "data/samples.hpp"

namespace hybridfit {

/// A run that is ready to be fitted.
struct SampledRun {
  Schedule schedule;
  Samples samples;
  Grid all_rows, corners;  ///< both report the sampled times
  int source = 0;          ///< its index among the runs that were given
  /// A copy has the unknowns of its original, and initial values that are these multiples of the original's.
  int original = -1;
  std::vector<double> multiples{};

  /// The run between two of its sampled times. Its initial values are still those of the whole. The samples
  /// at a cut belong to the segment before it.
  SampledRun segment(int first, int last) const;
};

}  // namespace hybridfit
