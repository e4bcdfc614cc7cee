#pragma once

#include <cstdint>
#include <vector>

#include "fitting/objective.hpp"

namespace hybridfit {

/// The number of splits that exist, or `wanted` if that is smaller.
long boot_count(int runs, double ratio, long wanted);

/// Distinct splits, at most as many as exist, that validate every run about equally often.
/// Asking for more leaves the earlier ones as they were.
std::vector<Split> draw_boots(int runs, double ratio, long wanted, std::uint64_t seed);

/// Trains and validates on all runs.
Split all_runs(int runs);

}  // namespace hybridfit
