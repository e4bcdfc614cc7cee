// The inner workings of training, laid open for tests and benchmarks.
#pragma once

#include "fitting/levenberg_marquardt.hpp"
#include "training/boot_setup.hpp"

namespace hybridfit {

/// A fit to all runs from random weights. With `dt`, its steps are of just that length. Long records are a
/// chain of segments.
class Inspection {
 public:
  /// A block to add to those of plain training.
  struct Extra {
    Quantity quantity;
    int index;  ///< of a control: that of an input, or that of an event after all inputs
    Level level;
    bool logarithmic;
  };
  /// Runs take turns among `groups`. A control acts on the second interval between the first run's samples.
  Inspection(const Problem& problem, std::uint64_t seed, const std::vector<Extra>& extras = {},
             int groups = 1);

  /// The residuals and their exact Jacobian, at weights that are far from the constant rates, plus `shift`.
  std::pair<Vector, Eigen::MatrixXd> linearise(const Vector& shift);

  struct Solution {
    Vector step, inverse_diagonal;
    double log_determinant;
  };
  /// Solves (J'J + diag(shift)) step = J'r as training does, at the point that `linearise` has without a
  /// shift.
  Solution solve(const Vector& shift, bool exact);

  /// The normal equations, one damped step and its simulation. Returns the cost after the step.
  double iterate();

  int size() const { return unknowns_.size(); }

 private:
  void evaluate(const Vector& shift);

  Random random_;
  BootSetup boot_;
  Unknowns unknowns_;
  Dynamics dynamics_;
  std::optional<Segments> segments_;
  std::optional<Objective> objective_;
  std::optional<LevenbergMarquardt> optimiser_;
  Vector values_, scatter_;
};

}  // namespace hybridfit
