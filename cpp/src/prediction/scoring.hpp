// Predictions against samples. Every score that a user sees, and every calibration, comes from here.
#pragma once

#include "data/run_set.hpp"
#include "prediction/run_fit.hpp"

namespace hybridfit {

/// Some runs, each at its sampled times, and what their samples say about them.
struct ReviewedRuns {
  /// `further` may give more times.
  ReviewedRuns(const Ensemble& ensemble, const std::vector<SampledRun>& runs, int threads,
               const std::function<std::vector<double>(const Schedule&)>& further = {});

  bool is_outlier(int run, int sample) const { return !fits.empty() && fits[run].outliers.contains(sample); }

  const std::vector<SampledRun>& runs;
  std::vector<PredictedRun> predicted;
  std::vector<RunFit> fits;  ///< empty unless the noise was learned
};

/// A measured sample that does not set an initial value, and what was predicted for it.
struct Pair {
  int run;
  const Sample* sample;
  bool outlier;
  bool misled;  ///< the first sample of its run is an outlier, so the prediction begins wrong
  double time;
  double predicted;
  double held_out;  ///< by the members that did not train on the run; NaN if there are none
  double variance;  ///< of the true value around the prediction
  double members_variance;

  double miss(double prediction) const { return sample->miss(prediction); }
};

/// For each output, run by run.
std::vector<std::vector<Pair>> pair_samples(const Equations& equations, const ReviewedRuns& reviewed);

Assessment assess(const Ensemble& ensemble, const ReviewedRuns& training, const ReviewedRuns& test);

}  // namespace hybridfit
