#pragma once

#include <atomic>

#include "training/boot_setup.hpp"

namespace hybridfit {

/// Trains one random start. `progress` grows by the start's budget of iterations as they are used or given
/// up.
Start train_start(const Problem& problem, const BootSetup& boot, StartId id, const Team& team,
                  std::atomic<long>& progress);

}  // namespace hybridfit
