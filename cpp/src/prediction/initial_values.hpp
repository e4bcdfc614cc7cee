// A first sample is noisy. Where the training runs all began alike, their value is the better guess.
#pragma once

#include <span>

#include "model/ensemble.hpp"

namespace hybridfit {

/// For each state of one run.
struct InitialValues {
  std::vector<double> values;  ///< NaN leaves it to [initial], or to the member
  std::vector<double> variances;
  std::vector<double> borrowed;  ///< the share of the value that comes from the training runs
};

std::vector<InitialValues> infer_initial_values(const Ensemble& ensemble,
                                                std::span<const Schedule* const> runs);

}  // namespace hybridfit
