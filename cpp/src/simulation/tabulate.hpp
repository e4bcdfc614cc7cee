// Simulations of one member, written down as tables.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solver/solver.hpp"

namespace hybridfit {

/// A row for each reported stop, with the columns of TableLayout. Rows after a divergence are NaN.
struct Table {
  Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> values;
  std::optional<double> diverged_at;
  std::optional<Emptied> emptied;  ///< if that is why
};

std::vector<Table> tabulate(const Dynamics& dynamics, const Member& member, const Stepping& stepping,
                            std::span<const RunView> runs, const Team* team = nullptr);

}  // namespace hybridfit
