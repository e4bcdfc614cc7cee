// Predictions against samples. Every score that a user sees, and every calibration, comes from here.
#pragma once

#include "data/run_set.hpp"
#include "prediction/member_mean.hpp"

namespace hybridfit {

/// The runs at their sampled times, and at any that `further` gives.
std::vector<PredictedRun> predict_samples(
    const Ensemble& ensemble, const std::vector<SampledRun>& runs, int threads,
    const std::function<std::vector<double>(const Schedule&)>& further = {});

/// A measured sample that does not set an initial value, and what was predicted for it.
struct Pair {
  int run;
  const Sample* sample;
  double time;
  double predicted, variance;  ///< of all members
  double held_out;             ///< by the members that did not train on the run; NaN if there are none

  double miss(double prediction) const { return sample->miss(prediction); }
};

/// For each output, run by run.
std::vector<std::vector<Pair>> pair_samples(const Equations& equations, const std::vector<SampledRun>& runs,
                                            const std::vector<PredictedRun>& predicted);

/// `predicted` holds the runs that are not test runs.
Assessment assess(const Ensemble& ensemble, const RunSet& data, const std::vector<PredictedRun>& predicted,
                  int threads);

}  // namespace hybridfit
