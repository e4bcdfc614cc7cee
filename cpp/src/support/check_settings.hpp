#pragma once

#include "hybridfit/settings.hpp"

namespace hybridfit {

/// Throws StudyError or LimitError, naming the key.
void check_settings(const Settings& settings);

}  // namespace hybridfit
