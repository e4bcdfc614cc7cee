// The linear model of one step, as a controller needs it.
#pragma once

#include "hybridfit/simulator.hpp"
#include "prediction/member_solvers.hpp"

namespace hybridfit {

/// The mean, over the members that get there, of the derivatives of the states and outputs at `end`: by the
/// states at `start` and by the inputs of the schedule. See Simulator::derivatives.
void step_derivatives(const Ensemble& ensemble, const MemberSolvers& members, const Schedule& schedule,
                      double start, double end, Results by_states, Results by_inputs);

}  // namespace hybridfit
