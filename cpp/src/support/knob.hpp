#pragma once
#include <cstdlib>
namespace hybridfit {
inline double knob(const char* name, double fallback) {
  const char* value = std::getenv(name);
  return value ? std::atof(value) : fallback;
}
}  // namespace hybridfit
