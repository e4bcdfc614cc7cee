#pragma once

#include "equations/equations.hpp"

namespace hybridfit {

/// Turns the process's text into the expressions. Throws StudyError.
void parse_process(Equations& equations);

}  // namespace hybridfit
