// Lets each run have its own initial values and rates, where the data speaks for that.
#pragma once

#include "fitting/levenberg_marquardt.hpp"
#include "observation/learned_noise.hpp"
#include "training/boot_setup.hpp"

namespace hybridfit {

/// The same point, with an unknown for each initial value that a noisy sample gives.
Position with_noisy_first_samples(const Problem& problem, const Split& split, const Position& alike);

/// From a fit in which all runs are alike and first samples exact: the same point, with the blocks that the
/// evidence asks for. Nothing if it asks for none. `decay` holds the precisions of the weights, and `gain` is
/// by how much the last update lowered the cost.
std::optional<Position> let_runs_differ(const Problem& problem, const BootSetup& boot,
                                        const Structure& structure, const Position& alike,
                                        const Vector& decay, double gain, const LearnedNoise& noise,
                                        const Team& team);

}  // namespace hybridfit
