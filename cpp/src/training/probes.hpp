// The inner workings of training, laid open for tests and benchmarks.
#pragma once

#include "fitting/levenberg_marquardt.hpp"
#include "training/boot_setup.hpp"

namespace hybridfit {

/// A fit to all runs from random weights. With `dt`, its steps are of just that length.
class Probe {
 public:
  Probe(const Problem& problem, std::uint64_t seed);

  /// The residuals and their exact Jacobian, at weights that are far from the constant rates, plus `shift`.
  std::pair<Vector, Eigen::MatrixXd> linearise(const Vector& shift);
  /// The normal equations, one damped step and its simulation. Returns the cost after the step.
  double iterate();

  int size() const { return unknowns_.size(); }

 private:
  Random random_;
  BootSetup boot_;
  Dynamics dynamics_;
  Unknowns unknowns_;
  std::optional<Objective> objective_;
  std::optional<LevenbergMarquardt> optimiser_;
  Vector values_;
};

}  // namespace hybridfit
