#pragma once

#include "training/priors.hpp"

namespace hybridfit {

/// The member at these values, with what was learned about the noise, and with the uncertainty of its
/// parameters: that of the curvature, once the weights and each run's own unknowns have been allowed to
/// follow.
Member described_member(const Problem& problem, Objective& objective, const Vector& values,
                        const Priors& priors);

}  // namespace hybridfit
