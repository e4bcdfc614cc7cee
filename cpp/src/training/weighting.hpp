// What plain least squares needs to get a sound network from unevenly described or very few runs.
#pragma once

#include "training/problem.hpp"

namespace hybridfit {

/// The sigmas that training uses in place of the default ones; 0 leaves a sigma as it is.
std::vector<double> implied_sigmas(const Problem& problem);

/// The runs of a fit, with copies of the training runs that share their weight.
struct NudgedRuns {
  /// The copies' initial states differ by the share `nudge`.
  NudgedRuns(const std::vector<SampledRun>& all, const Split& originals, double nudge);

  std::vector<SampledRun> runs;
  Split split;
};

}  // namespace hybridfit
