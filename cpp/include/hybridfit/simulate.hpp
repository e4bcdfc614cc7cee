#pragma once

#include "hybridfit/model.hpp"
#include "hybridfit/settings.hpp"

namespace hybridfit {

/// Integrates a process with no network, its parameters at their starts. With `dt` it takes just that step.
Prediction simulate(const Process& process, const std::vector<Run>& runs, const Settings& settings,
                    const Plugins& plugins, const Progress& progress = {});

}  // namespace hybridfit
