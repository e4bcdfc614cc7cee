// Which inputs and events change a volume that the model only reads from a log.
#pragma once

#include <vector>

#include "simulation/controls.hpp"

namespace hybridfit {

/// The inputs that are volumes, judged by the equations: they take boluses, or amounts and flows are divided
/// by them. A temperature that only divides a constant is none.
std::vector<int> volume_inputs(const Equations& equations);

/// Whether what is controlled looks like a flow into this volume, which is an input.
bool feeds_into(const Equations& equations, const Control& control, int volume);

}  // namespace hybridfit
