#pragma once

#include "hybridfit/training.hpp"

namespace hybridfit {

/// Throws StudyError or LimitError, naming the key.
void check_settings(const Settings& settings);

/// The settings with every choice made. They depend on the size of the problem, never on the machine.
Settings with_defaults(Settings settings, int runs, long weights, long samples);

}  // namespace hybridfit
