// A first sample is noisy. Where the training runs all began alike, their value is the better guess.
#pragma once

#include <span>

#include "model/ensemble.hpp"

namespace hybridfit {

/// For each state of one run.
struct InitialValues {
  /// At first they are exact.
  explicit InitialValues(const std::vector<double>& given = {})
      : values(given), variances(given.size()), borrowed(given.size()) {}

  /// A state's output was `measured`, which makes it `sample`. `slope` is d state / d output.
  void take_sample(const Ensemble& ensemble, BandShapes& noise, int state, double sample, double measured,
                   double slope);
  void take_no_sample(const Ensemble& ensemble, int state);

  std::vector<double> values;  ///< NaN leaves it to [initial], or to the member
  std::vector<double> variances;
  std::vector<double> borrowed;  ///< the share of the value that comes from the training runs
};

std::vector<InitialValues> infer_initial_values(const Ensemble& ensemble,
                                                std::span<const Schedule* const> runs);

}  // namespace hybridfit
