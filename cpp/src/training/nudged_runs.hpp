// Keeps a network from balancing very few runs on a knife's edge.
#pragma once

#include "training/problem.hpp"

namespace hybridfit {

/// The runs of a fit, with copies of the training runs that share their weight and their unknowns.
struct NudgedRuns {
  /// The copies' initial states differ by the share `nudge`.
  NudgedRuns(const std::vector<SampledRun>& all, const Split& originals, double nudge);

  std::vector<SampledRun> runs;
  Split split;
};

}  // namespace hybridfit
