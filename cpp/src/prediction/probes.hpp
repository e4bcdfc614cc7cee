// The derivatives of a run by its coordinates at an earlier time, from copies of the central member that were
// each moved in one of them.
//
// A single run leaves seven lanes of a solver idle, so the first copies cost next to nothing. Unlike the
// backward sweep they need no trace, whose size would have no bound, and they see a parameter move a switch.
#pragma once

#include "prediction/member_solvers.hpp"

namespace hybridfit {

/// Nothing but the constructor allocates.
class Probes {
 public:
  Probes(const Ensemble& ensemble, MemberSolvers& members);

  /// Moves each coordinate by its step before [initial] is worked out. The members must be at the start.
  void begin(const RunView& run, const Eigen::VectorXd& steps);
  /// Moves each coordinate by its step from where the members' leader is now. A step of 0 needs no copy.
  void seed(const Eigen::VectorXd& steps);
  void stop();
  /// Whether the central member has diverged since.
  bool lost() const { return count_ > 0 && solver_of(0).failed(lane_of(0)); }

  /// Those beside the members' that are in use. They must go wherever the members go.
  std::span<Solver> solvers() { return std::span(extra_).first(count_ / kLanes); }
  /// Of the states, by coordinate.
  const Eigen::MatrixXd& transition();
  /// Of the states and the outputs, with a column for each.
  const Eigen::MatrixXd& slopes();

  void save(std::vector<double>& memory) const;
  const double* restore(const RunView& run, const double* memory);

 private:
  /// Copy 0 is not moved. Lane 0 of the first solver is the central member itself.
  Solver& solver_of(int copy) const;
  static int lane_of(int copy) { return (copy + 1) % kLanes; }
  void assign(const Eigen::VectorXd& steps);
  void set_coefficients(int copy);

  const Dynamics& dynamics_;
  MemberSolvers& members_;
  const int central_, states_;
  mutable std::vector<Solver> extra_;
  int count_ = 0;
  std::vector<int> moved_;  ///< the coordinate of each copy, or -1
  Eigen::VectorXd steps_, base_;
  Eigen::MatrixXd slopes_, transition_;
  Numbers first_numbers_;
};

}  // namespace hybridfit
