// What a run's first row says about its true initial values.
#pragma once

#include <span>

#include "data/schedule.hpp"
#include "equations/dynamics.hpp"

namespace hybridfit {

/// Whether the state's initial value in this run comes from a sample of the output that measures it.
bool starts_from_sample(const Equations& equations, const Schedule& schedule, int state);

/// By run and state: from the samples as they are, or from [initial].
std::vector<std::vector<double>> nominal_initial(const Dynamics& dynamics, const Member& member,
                                                 std::span<const Schedule* const> runs);

}  // namespace hybridfit
