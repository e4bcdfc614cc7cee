// A run's table, with the rows that share a time grouped together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/curve.hpp"
#include "hybridfit/run.hpp"

namespace hybridfit {

using Cells = std::vector<double>;

class Rows {
 public:
  /// Throws DataError if the table is malformed.
  /// `extra_time` becomes one of the times, with no row unless the run has one there.
  explicit Rows(const Run& run, std::optional<double> extra_time = {});

  const Run& run() const { return run_; }
  /// Distinct times: those equal up to rounding are one.
  const std::vector<double>& times() const { return times_; }
  /// The original rows of a time are [first(time), first(time + 1)).
  std::size_t first(int time) const { return firsts_[time]; }
  /// Null if the run has no such column. A cell below a detection limit counts as half of that.
  const Cells* column(const std::string& name) const;
  /// The mean of a column's cells at one time; NaN if there are none.
  double mean(const Cells* column, int time) const;
  /// Those means from one time on.
  Series means(const Cells* column, int from) const;
  std::string describe(std::size_t row) const;
  /// The message, opened with the name of the run.
  std::string about(const std::string& message) const { return "Run '" + run_.name + "': " + message; }

 private:
  const Run& run_;
  std::map<std::string, Cells> halved_;  ///< the columns that have such cells
  std::vector<double> times_;
  std::vector<std::size_t> firsts_;
};

}  // namespace hybridfit
