// How long a record is, by its own measure: how often it turns.
#pragma once

#include "data/samples.hpp"

namespace hybridfit {

/// The times at which some output turns back by `share` of its range, and by far more than its noise: those
/// of the output that does so most often. A batch or a fed-batch has a few at most.
std::vector<double> turning_times(const Samples& samples, double share);

}  // namespace hybridfit
