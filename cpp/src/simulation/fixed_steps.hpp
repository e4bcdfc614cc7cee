// Whether the study's dt will do.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "simulation/tabulate.hpp"

namespace hybridfit {

/// Throws LimitError if `dt` asks for too many steps.
void check_step_count(const Schedule& schedule, std::optional<double> dt);

struct DtAdvice {
  double error;  ///< in units of sigma
  std::string message;
};

/// If steps of just `stepping.longest_step` are off by over 1 % of sigma: how far, and what step would do.
std::optional<DtAdvice> advice_on_dt(const Dynamics& dynamics, const Member& member, Stepping stepping,
                                     std::span<const RunView> runs, const Team* team);

}  // namespace hybridfit
