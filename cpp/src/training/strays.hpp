// A member can fit a long record and its held-out stretch, and yet run off if it begins a hair elsewhere, or
// if the inputs come in another order. That needs no samples to see: the other members do not follow it.
#pragma once

#include "training/problem.hpp"

namespace hybridfit {

/// Takes such members out of the selection.
void leave_out_strays(const Problem& problem, const std::vector<Start>& starts, Selection& selection);

}  // namespace hybridfit
