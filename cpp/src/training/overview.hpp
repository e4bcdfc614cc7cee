// Tells the user what was understood and chosen.
#pragma once

#include "fitting/objective.hpp"
#include "hybridfit/training.hpp"

namespace hybridfit {

/// `given` is the process before the data completed it.
void describe_data(const Process& given, const Equations& equations, const std::vector<Run>& runs,
                   const RunSet& data, Overview& overview);
void describe_boots(const Equations& equations, const RunSet& data, const std::vector<Split>& boots,
                    Overview& overview);
/// Which states are held at 0, and why.
void describe_signs(const Equations& equations, Structure structure, const Member& constant_rates,
                    Overview& overview);

}  // namespace hybridfit
