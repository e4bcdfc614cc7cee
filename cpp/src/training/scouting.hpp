// Searches the parameters of a model without a network over their whole bounds.
#pragma once

#include "support/random.hpp"
#include "training/boot_setup.hpp"

namespace hybridfit {

/// Fits many guesses roughly, and variants of the best fit so far, each for as long as it promises to win.
/// Gives the boot's blank member with the parameters and initial values that did best. It owes nothing to any
/// other start, so starts that agree confirm each other.
Member scout(const Problem& problem, const BootSetup& boot, Random& random, const Team& team);

}  // namespace hybridfit
