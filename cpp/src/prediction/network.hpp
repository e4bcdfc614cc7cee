#pragma once

#include <vector>

#include "model/ensemble.hpp"

namespace hybridfit {

/// The network alone, before any fading, at unscaled inputs: by member, then point, then rate.
std::vector<double> network_outputs(const Ensemble& ensemble, const Points& points);

}  // namespace hybridfit
