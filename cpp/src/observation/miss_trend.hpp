// Tells a run that has left its prediction from one with a wrong sample.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "observation/belief.hpp"

namespace hybridfit {

/// The recent misses of one output. Those of chance cancel out, and a single outlier has a limited say.
struct MissTrend {
  double sum = 0, count = 0, last_miss = 0;

  /// By how much the run has left its prediction; 0 while chance explains the misses.
  double departure(const Innovation& innovation) {
    constexpr double kMemory = 0.8, kLargestSay = 4.5, kFalseAlarms = 1e-3;
    const double deviations = innovation.deviations(), miss = deviations == 0 ? 0 : innovation.miss;
    const double before = std::exchange(last_miss, miss);
    sum = kMemory * sum + std::clamp(deviations, -kLargestSay, kLargestSay);
    // The limit rises with the number of samples, so that a dense log gives no more false alarms.
    const double limit = std::sqrt(2 * std::log(++count / kFalseAlarms) / (1 - kMemory * kMemory));
    if (std::abs(sum) < limit || miss * before <= 0) return 0;
    sum = 0;
    return std::min(std::abs(miss), 3 * std::abs(before));
  }
};

}  // namespace hybridfit
