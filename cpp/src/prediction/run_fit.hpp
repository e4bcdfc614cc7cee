// One run's own initial values and rates, from its samples, with the model frozen.
#pragma once

#include <map>

#include "data/sampled_run.hpp"
#include "prediction/member_mean.hpp"

namespace hybridfit {

struct RunFit {
  RunEstimate estimate;
  std::map<int, double> outliers;  ///< what was expected in their place, by their index in the run's samples
};

/// The ensemble must have learned its noise. `predicted` holds each run at its sampled times.
std::vector<RunFit> fit_runs(const Ensemble& ensemble, const std::vector<SampledRun>& runs,
                             const std::vector<PredictedRun>& predicted, int threads);

}  // namespace hybridfit
