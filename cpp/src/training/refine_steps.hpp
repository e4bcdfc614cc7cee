#pragma once

#include "fitting/levenberg_marquardt.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

/// Iterations take the longest steps that will do, whatever dt is. This compares them with `reference`, the
/// same runs as a prediction would step them, and shortens them until the two agree. True if it had to.
bool refine_steps(LevenbergMarquardt& optimiser, Objective& reference, const Strategy& strategy);

}  // namespace hybridfit
