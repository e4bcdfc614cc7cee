#pragma once

#include "hybridfit/training.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

Selection select_members(const std::vector<Start>& starts, const Strategy& strategy);

}  // namespace hybridfit
