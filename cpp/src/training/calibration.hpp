// How far to trust an ensemble, judged on the runs that its members did not train on.
#pragma once

#include "prediction/scoring.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

/// Gives the ensemble its central member and its bands, and returns the training runs as it then predicts
/// them.
ReviewedRuns calibrate(Ensemble& ensemble, const RunSet& data, const Strategy& strategy, int threads,
                       const std::function<std::vector<double>(const Schedule&)>& further = {});

}  // namespace hybridfit
