#pragma once

#include "equations/equations.hpp"

namespace hybridfit {

/// Finds what the parsed expressions imply: the signals, switches and volumes, and how the rates enter.
void analyse(Equations& equations);

}  // namespace hybridfit
