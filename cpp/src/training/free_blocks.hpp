// The unknowns of a fit in which all runs are alike.
#pragma once

#include "fitting/objective.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

/// A parameter that cannot be negative, and starts above 0, moves on a logarithmic scale.
Transform transform_of(const Parameter& parameter);

/// The weights, each parameter, and each training run's value of the states with `fit`.
Unknowns plain_unknowns(const Equations& equations, const RunSet& data, const std::vector<StateScale>& scales,
                        const Member& base, const std::vector<Transform>& parameters, const Split& split);

/// The base member's weights and parameters, and each run's guess at its initial values.
Vector first_values(const Equations& equations, const RunSet& data, const Unknowns& unknowns);

/// How training simulates, until that proves too coarse.
Accuracy working_accuracy(const Equations& equations, Integrator integrator, const Strategy& strategy);

}  // namespace hybridfit
