#pragma once

#include <cstdint>
#include <vector>

#include "fitting/objective.hpp"

namespace hybridfit {

/// Distinct splits, at most as many as exist, that validate every run about equally often.
/// Asking for more leaves the earlier ones as they were.
std::vector<Split> draw_boots(int runs, double ratio, long wanted, std::uint64_t seed);

/// How many of the runs a split validates on.
int validation_count(int runs, double ratio);

/// Trains and validates on all runs.
Split all_runs(int runs);

}  // namespace hybridfit
