// The members of an ensemble, taken together.
#pragma once

#include <functional>
#include <span>

#include "prediction/tabulate.hpp"

namespace hybridfit {

/// The mean and spread of some members' tables of one run.
struct MemberMean {
  void add(const Table& table);

  /// Over the members that did not diverge. If all did, this is the table of the one that came furthest.
  Table mean;
  Eigen::ArrayXXd squares;  ///< of the gaps to the mean
  int members = 0;

  double variance(int row, int column) const {
    return members > 1 ? squares(row, column) / (members - 1) : 0;
  }
};

/// One member that runs away would drag the mean with it long before it overflows, so it counts as diverged
/// once its peak is past this. A peak is the largest state, in units of its size. They are reordered.
double runaway_peak(std::span<double> peaks);

/// Simulates the runs with every member, and hands over each table in the order of the members.
void tabulate_members(const Ensemble& ensemble, const Stepping& stepping, std::span<const Itinerary> runs,
                      const Team& team, const std::function<void(int member, int run, const Table&)>& take);

}  // namespace hybridfit
