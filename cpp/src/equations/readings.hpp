// Which states the samples of the outputs determine.
#pragma once

#include "equations/equations.hpp"

namespace hybridfit {

/// An output determines a state if it holds no other unknown than states that are determined already, and can
/// be solved for it.
std::vector<Reading> find_readings(Equations& equations);

}  // namespace hybridfit
