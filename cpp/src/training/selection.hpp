#pragma once

#include "hybridfit/training.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

/// Whether a start's fit of so many samples is worse than the best by at most this much in chi².
bool fits_alike(const Start& start, const Start& best, double margin, double samples);

Selection select_members(const std::vector<Start>& starts, const Strategy& strategy);

}  // namespace hybridfit
