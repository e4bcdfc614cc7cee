// Checks of what a host program passes in.
#pragma once

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "hybridfit/simulator.hpp"
#include "support/messages.hpp"

namespace hybridfit {

inline void check_size(std::size_t given, std::size_t needed, const char* what) {
  if (given != needed)
    throw Error(text("The array of ", what, " has ", given, " entries, and needs ", needed, "."));
}

inline void check_index(std::size_t index, std::size_t count, const char* what) {
  if (index >= count)
    throw Error(text("There is no ", what, " ", index, ": the model has ", count, ", counted from 0."));
}

inline void check_finite(Values values, const char* what) {
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    throw Error(text("The ", what, " must be finite."));
}

}  // namespace hybridfit
