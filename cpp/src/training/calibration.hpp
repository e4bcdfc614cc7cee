// How far to trust an ensemble, judged on the runs that its members did not train on.
#pragma once

#include "prediction/scoring.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

std::vector<Band> calibrate_bands(const Ensemble& ensemble, const RunSet& data,
                                  const std::vector<PredictedRun>& predicted, const Strategy& strategy);

}  // namespace hybridfit
