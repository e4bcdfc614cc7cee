#pragma once

#include <algorithm>

#include "data/samples.hpp"

namespace hybridfit {

/// A sample, as one fit sees it.
struct Observation : Sample {
  int run = 0;
  int row = 0, lane = 0;  ///< of its value in a batch
  bool trains = false, validates = false;
  const Sample* source = nullptr;
  double predicted = 0;  ///< at the last evaluation
  double weight = 0;     ///< of its squared residual in the cost

  double residual() const { return miss(predicted); }
  bool is_active() const { return censored == 0 || residual() != 0; }
};

}  // namespace hybridfit
