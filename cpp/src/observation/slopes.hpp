// Differential learning compares the balances, at the measured states, with the slopes of the samples.
#pragma once

#include "data/run_set.hpp"
#include "simulation/point_batch.hpp"

namespace hybridfit {

/// A target's `time` is the index of its point, and its `output` that of the balance or the output.
struct RunSlopes {
  RunPoints points;
  std::vector<Sample> of_balances, of_outputs;
};

/// For each run. Throws StudyError where an unmeasured state or a held interpolation rules them out.
std::vector<RunSlopes> find_slopes(const Dynamics& dynamics, const Member& member, const RunSet& data,
                                   const Plugins& plugins);

/// By how many sigmas of its slopes a balance typically changes when the states change by their spreads; the
/// largest of all balances. Known kinetics that are far faster than the samples make it large. The member's
/// weights are constant rates.
double amplification(const Equations& equations, const Member& member, const std::vector<RunSlopes>& runs);

}  // namespace hybridfit
