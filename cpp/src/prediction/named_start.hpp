// Where a simulator begins, from values that a host gives by name.
#pragma once

#include <vector>

#include "hybridfit/simulator.hpp"
#include "model/ensemble.hpp"

namespace hybridfit {

struct NamedStart {
  std::vector<double> states;       ///< NaN leaves one to [initial]
  std::vector<double> samples;      ///< of each output; NaN where it is not given
  std::vector<double> inputs;       ///< of each signal
  std::vector<int> assumed_slopes;  ///< signals that are 0 because their input has its `missing` value
};

/// Throws DataError for a name that is unknown, or that is absent and has no default.
NamedStart named_start(const Ensemble& ensemble, double time, const Simulator::Named& states,
                       const Simulator::Named& inputs);

}  // namespace hybridfit
