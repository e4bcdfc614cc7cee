// Why a simulation cannot work, in the user's terms.
#pragma once

#include <optional>
#include <string>

#include "simulation/tabulate.hpp"

namespace hybridfit {

/// What is not finite on the run's first row, as a message; nothing if all is.
std::optional<std::string> fault_on_first_row(const Dynamics& dynamics, const Member& member,
                                              const Schedule& schedule);

/// Throws DataError if the simulation failed because a volume reached 0.
void check_volumes(const Equations& equations, const Run& run, const Schedule& schedule, const Table& table);

}  // namespace hybridfit
