#pragma once

#include <cstdint>
#include <vector>

#include "training/segments.hpp"

namespace hybridfit {

/// The number of splits that exist, or `wanted` if that is smaller.
long boot_count(int runs, double ratio, long wanted);

/// Distinct splits, at most as many as exist, that validate every run about equally often.
/// Asking for more leaves the earlier ones as they were.
std::vector<Split> draw_boots(int runs, double ratio, long wanted, std::uint64_t seed);

/// Every boot trains on all runs, but for some stretches of those that are cut. It takes them in turn, so
/// that they are spread over the record. The first is always trained on, as it shows how the run begins.
std::vector<Split> stretch_boots(const RunSet& data, const Cuts& cuts, double ratio, long count,
                                 const Strategy& strategy);

/// Trains on up to `count` runs. They are drawn at random, since every n-th run of a designed experiment may
/// have the same settings.
Split some_runs(int runs, int count, Random& random);

/// Trains and validates on all runs.
Split all_runs(int runs);

}  // namespace hybridfit
