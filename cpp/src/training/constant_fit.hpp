// The pilot's fits, in which every rate is a constant.
#pragma once

#include "training/pilot.hpp"

namespace hybridfit {

/// A network of biases alone. Fading would hide how large a consumption rate has to be.
Dynamics constant_dynamics(const Equations& equations, const TrainingData& data,
                           std::vector<StateScale> scales, const Member& member);

/// Sets the pilot's rates and their scales, and leaves those rates in the member.
void fit_rates(const Equations& equations, const TrainingData& data, Integrator integrator, Member& member,
               Pilot& pilot);

/// Sets the pilot's scanned parameters.
void scan_parameters(const Equations& equations, const TrainingData& data, Integrator integrator,
                     const Member& member, Pilot& pilot);

}  // namespace hybridfit
