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

[[noreturn]] inline void refuse_number(std::string_view name) {
  throw DataError(text("'", name, "' must be a finite number."));
}

[[noreturn]] inline void refuse_name(std::string_view name, const std::vector<std::string>& known,
                                     const char* what) {
  const std::string nearest = suggestion(std::string(name), known);
  throw DataError(text("The model has no ", what, " '", name, "'.",
                       nearest.empty() && !known.empty() ? text(" It has ", listed(known), ".") : nearest));
}

inline std::size_t place_of(std::string_view name, const std::vector<std::string>& known, const char* what) {
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) refuse_name(name, known, what);
  return found - known.begin();
}

}  // namespace hybridfit
