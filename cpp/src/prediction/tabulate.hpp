// Simulations of one member, written down as tables.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/ensemble.hpp"
#include "solver/solver.hpp"

namespace hybridfit {

/// A row for each reported stop, with the columns of TableLayout. Rows after a divergence are NaN.
struct Table {
  Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> values;
  std::optional<double> diverged_at;
};

struct Itinerary {
  const Schedule* schedule;
  Grid grid;
};

std::vector<Table> tabulate(const Dynamics& dynamics, const Member& member, const Stepping& stepping,
                            std::span<const Itinerary> runs, const Team* team = nullptr);

Stepping stepping_of(Integrator integrator, std::optional<double> dt);

/// Throws LimitError if `dt` asks for too many steps.
void check_step_count(const Schedule& schedule, std::optional<double> dt);

/// What is not finite at the very start of the run, as a message; nothing if all is.
std::optional<std::string> fault_at_start(const Dynamics& dynamics, const Member& member,
                                          const Schedule& schedule);

struct DtAdvice {
  double error;  ///< in units of sigma
  std::string message;
};

/// If steps of just `stepping.longest_step` are off by over 1 % of sigma: how far, and what step would do.
std::optional<DtAdvice> advice_on_dt(const Dynamics& dynamics, const Member& member, Stepping stepping,
                                     std::span<const Itinerary> runs, const Team* team);

}  // namespace hybridfit
