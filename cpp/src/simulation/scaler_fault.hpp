#pragma once

#include <string>

#include "solver/solver.hpp"

namespace hybridfit {

/// If a scaler gives no finite number where the lane stands, or just ahead of it: a sentence that names it,
/// with a leading space. Otherwise nothing.
std::string scaler_fault(const Dynamics& dynamics, const Member& member, Solver& solver, int lane,
                         const Schedule& schedule);

}  // namespace hybridfit
