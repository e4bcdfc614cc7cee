// The members of an ensemble on their way through one run, side by side.
#pragma once

#include <deque>

#include "model/ensemble.hpp"
#include "solver/solver.hpp"

namespace hybridfit {

/// Each member is in lane 0 of its own solver. Nothing but the constructor allocates.
class MemberSolvers {
 public:
  explicit MemberSolvers(const Ensemble& ensemble);

  /// Starts one member, even if it had diverged.
  void begin(int member, const RunView& run);
  void drop_runaways();
  /// The central member, or else another that has not diverged; -1 if there is none.
  int leader() const;

  /// The mean and the variance of each column of TableLayout, over the members that are left.
  void survey();
  /// Puts those members at the same states.
  void gather_at(const Eigen::VectorXd& states);
  /// Each member's coefficients become its own plus `changes`, within their bounds.
  void change_coefficients(const Eigen::VectorXd& changes);

  const Stepping stepping;
  std::deque<Solver> solvers;
  std::vector<Numbers> numbers;
  std::vector<double> peaks;
  Eigen::MatrixXd tables;  ///< by column and member that is left, as surveyed
  Eigen::VectorXd mean, variance;
  int left = 0;

 private:
  const Ensemble& ensemble_;
  const std::vector<Dynamics>& dynamics_;
  std::vector<double> sorted_peaks_;
};

}  // namespace hybridfit
