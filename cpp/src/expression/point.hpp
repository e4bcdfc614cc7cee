#pragma once

#include "expression/tape.hpp"

namespace hybridfit {

/// Runs a tape on a frame of plain numbers. For a single point, that is far quicker than filling all lanes.
void run_at_point(std::span<const Instruction> tape, double* frame, const double* weights);

}  // namespace hybridfit
