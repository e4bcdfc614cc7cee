#pragma once

#include <string>
#include <vector>

#include "hybridfit/process.hpp"

namespace hybridfit {

/// Names that the process leaves to the data.
struct OpenNames {
  std::vector<std::string> in_equations, in_sigmas;
};
OpenNames open_names(const Process& process);

/// The states that the outputs of the process depend on.
std::vector<std::string> observed_states(const Process& process);

/// What becomes an output if the data has samples of it: the states, but for a bolus's volume; without
/// states, the rates and terms. None that the process names among its outputs or `not_outputs`.
std::vector<std::string> possible_outputs(const Process& process);

}  // namespace hybridfit
