#pragma once

#include "hybridfit/process.hpp"

namespace hybridfit {

/// Everything that can be checked without parsing: sizes, ranges and clashing names.
void check_process(const Process& process);

}  // namespace hybridfit
