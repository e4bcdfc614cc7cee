#pragma once

#include <span>

#include "prediction/tabulate.hpp"

namespace hybridfit {

/// The members' tables of one run, taken together.
struct Consensus {
  void add(const Table& table);

  /// Over the members that did not diverge. If all did, this is the table of the one that came furthest.
  Table mean;
  Eigen::ArrayXXd squares;  ///< of the gaps to the mean
  int members = 0;

  double variance(int row, int column) const {
    return members > 1 ? squares(row, column) / (members - 1) : 0;
  }
};

struct PreparedRuns {
  std::vector<Course> courses;
  std::vector<std::string> warnings;
};

Prediction predict(const Ensemble& ensemble, const PreparedRuns& runs, const Stepping& stepping, int threads,
                   const Progress& progress);

}  // namespace hybridfit
