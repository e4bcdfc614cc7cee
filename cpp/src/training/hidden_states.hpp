// What a long record says about the states that nobody measures, before any network is trained.
#pragma once

#include "simulation/tabulate.hpp"
#include "training/constant_fit.hpp"
#include "training/segments.hpp"

namespace hybridfit {

/// The scales without the guess that such a state stays above 0.
std::vector<StateScale> with_open_signs(std::vector<StateScale> scales, const RunSet& data);

/// The segments of all runs, loosely joined, each from the initial states that suit its samples under
/// constant rates.
std::vector<SampledRun> fitted_segments(const ConstantProblem& problem, const Cuts& cuts,
                                        const Member& member);

/// Such a state has the size that these simulations show. If it is often well below 0 there, as a velocity
/// is, it is not held at 0.
std::vector<StateScale> scales_from(const Equations& equations, const RunSet& data,
                                    const std::vector<Table>& tables);

}  // namespace hybridfit
