// How well a model predicts the samples of some runs.
#pragma once

#include <string>
#include <vector>

namespace hybridfit {

/// A figure that the samples do not define is NaN, and so is every figure where a prediction diverged.
struct Score {
  long samples = 0;
  double rmse = 0,
         r2 = 0;  ///< of all samples; the figures below leave out the outliers, and runs that begin at one
  long outliers = 0;
  double clean_rmse = 0, clean_r2 = 0;
  /// 1 - MSE / MSE of the other runs' mean curve: 0 is no better than that curve, and 1 is perfect.
  double skill = 0;
  double end_rmse = 0, end_skill = 0;  ///< the same for the last sample of each run
  double in_band = 0;                  ///< the share of the samples inside the band
};

/// One output's samples after each run's first row, and what was predicted for them.
struct Comparison {
  std::string output;
  std::vector<long> runs;  ///< indices into the runs that were given
  std::vector<double> times, measured, predicted, low, high;
  std::vector<long> outliers;  ///< indices into these lists
  Score score;
};

/// A sample that lies far from its run's other samples. It has next to no weight in the fit.
struct Outlier {
  std::string run, output;
  double time = 0, value = 0, expected = 0;
};

/// What a run's samples say about that run.
struct RunEstimate {
  std::string run;
  std::vector<double> initial;     ///< of each state
  std::vector<double> parameters;  ///< the run's own values
  std::vector<double> rates;  ///< a factor on each; for one inside exp() or its kin, exp(what is added to it)
};

/// The first three lists have an entry for every output, or none if they have no run. The others need learned
/// noise.
struct Assessment {
  std::vector<Comparison> training;    ///< the model on the runs that are not test runs
  std::vector<Comparison> validation;  ///< each of those runs by the members that did not train on it
  std::vector<Comparison> test;
  std::vector<Outlier> outliers{};
  std::vector<RunEstimate> runs{};
};

}  // namespace hybridfit
