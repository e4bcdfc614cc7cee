// Simulations of one member, written down as tables.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "solver/solver.hpp"

namespace hybridfit {

/// A row for each reported stop, with the columns of TableLayout. Rows after a divergence are NaN.
struct Table {
  Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> values;
  std::optional<double> diverged_at;
  std::optional<Emptied> emptied;  ///< if that is why
  std::string scaler_fault{};      ///< or this, which may also leave single rows without rates
};

std::vector<Table> tabulate(const Dynamics& dynamics, const Member& member, const Stepping& stepping,
                            std::span<const RunView> runs, const Team* team = nullptr);

}  // namespace hybridfit
