// What the data says about the states before any fit: their sizes, and which of them cannot be negative.
#pragma once

#include "data/run_set.hpp"
#include "simulation/tabulate.hpp"

namespace hybridfit {

/// `peaks` are the largest magnitudes in a simulation, for the states that are not measured; or empty.
std::vector<StateScale> state_scales(const Equations& equations, const RunSet& data,
                                     const std::vector<double>& peaks);

/// The same after a look at simulations, in which the member's weights are constant rates.
std::vector<StateScale> scales_by_simulation(const Equations& equations, const RunSet& data,
                                             const Member& constant_rates, Integrator integrator);

/// A member with constant rates of 0, and with the parameters and fitted initial values at their first
/// guesses.
Member unfitted_member(const Equations& equations, const RunSet& data);

/// A network of biases alone. Nothing fades, which would hide how large a consumption rate has to be.
Dynamics constant_dynamics(const Equations& equations, const RunSet& data, std::vector<StateScale> scales,
                           const Member& constant_rates);

/// A fitted initial value's first guess in one run: its first sample, the study's start, its first later
/// sample, or 1.
double guess_initial(const Equations& equations, const SampledRun& run, int state);

}  // namespace hybridfit
