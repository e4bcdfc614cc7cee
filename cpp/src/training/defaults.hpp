#pragma once

#include "hybridfit/training.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

/// Few long ones are validated on stretches.
enum class Records { brief, lengthy, few_and_lengthy };

/// The settings with every choice made. They depend on the size of the problem, never on the machine.
Settings with_defaults(Settings settings, int runs, Records records, long weights, long samples,
                       const Strategy& strategy);

/// Says what was chosen for each setting that was not given.
std::vector<Decision> chosen_settings(const Settings& given, const Settings& chosen);

}  // namespace hybridfit
