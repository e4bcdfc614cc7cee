#pragma once

#include "fitting/objective.hpp"
#include "fitting/weight_decay.hpp"

namespace hybridfit {

/// Minimises the training cost plus the weight decay, within the bounds. The unknowns are all of about size
/// 1, so it damps with the identity: damping with diag(J'J) lets weights that hardly matter run away.
class LevenbergMarquardt {
 public:
  LevenbergMarquardt(Objective& objective, WeightDecay decay, bool exact, Random& random);

  /// Starts from here, by default with fresh damping. False if the cost is not finite.
  bool restart(const Vector& values, double damping = 0);
  /// Evaluates the present values again, after a change to the objective.
  bool refresh();
  /// Makes one update. False if no step lowers the cost any more.
  bool iterate();
  /// All the work of an update with one trial, but the values stay as they are: for timing.
  Costs rehearse();

  const Vector& values() const { return values_; }
  double damping() const { return damping_; }
  const Costs& costs() const { return costs_; }
  const WeightDecay& decay() const { return decay_; }

 private:
  double penalty(const Vector& values) const { return values.cwiseAbs2().dot(decay_.strengths()); }
  void linearise();
  Costs try_step(double ceiling);
  bool factorise(double damping);
  void adapt_decay();

  Objective& objective_;
  WeightDecay decay_;
  std::unique_ptr<NormalEquations> sums_;
  Random& random_;
  Vector lower_, upper_, values_, trial_, gradient_, step_, shift_;
  Costs costs_;
  double damping_ = 0, least_damping_ = 0, precision_;

  bool evaluated_ = false;  ///< whether the objective's last evaluation was at the present values
};

/// The standard error of each unknown at a minimum; NaN where the data does not determine it.
Vector standard_errors(Objective& objective, const Vector& values, const WeightDecay& decay);

}  // namespace hybridfit
