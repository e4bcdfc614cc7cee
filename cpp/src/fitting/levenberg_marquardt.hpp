#pragma once

#include <algorithm>
#include <cmath>

#include "fitting/objective.hpp"

namespace hybridfit {

/// Nielsen's rule: the factor on the damping after a step that gained.
inline double damping_change(double gain, double expected) {
  return std::max(1.0 / 6, 1 - std::pow(2 * gain / expected - 1, 3));
}

/// Minimises the cost plus the squares of the unknowns times their priors' precisions, within the bounds. The
/// unknowns are all of about size 1, so it damps with the identity: damping with diag(J'J) lets weights that
/// hardly matter run away.
class LevenbergMarquardt {
 public:
  /// The precisions are at first those of the blocks. See NormalEquations for `exact`.
  LevenbergMarquardt(Objective& objective, bool exact, Random& random);

  /// Keeps an unknown at this value from the next restart on.
  void hold(int position, double value) { lower_[position] = upper_[position] = value; }
  /// Starts from here, by default with fresh damping. False if the cost is not finite.
  bool restart(const Vector& values, double damping = 0);
  /// Evaluates the present values again, after a change to the objective.
  bool refresh();
  /// Weighs the observations anew, at the present values.
  void weigh(const NoiseModel& noise);
  /// Makes one update. False if no step lowers the cost any more.
  bool iterate();
  /// All the work of an update with one trial, but the values stay as they are: for timing.
  Evaluation rehearse();

  /// For each unknown, the share that the data decides, by the factors of the last update. Damping counts as
  /// a prior here.
  Vector determined();
  /// How much the last update lowered the cost and the penalty together.
  double gain() const { return gain_; }

  Objective& objective() { return objective_; }
  const Vector& values() const { return values_; }
  double damping() const { return damping_; }
  const Evaluation& evaluation() const { return evaluation_; }
  double penalty(const Vector& values) const { return values.cwiseAbs2().dot(precisions); }

  Vector precisions;

 private:
  void linearise();
  Evaluation try_step(double ceiling);
  bool factorise(double damping);

  Objective& objective_;
  std::unique_ptr<NormalEquations> sums_;
  Random& random_;
  Vector lower_, upper_, values_, trial_, gradient_, step_, shift_;
  std::vector<int> logarithms_;  ///< the unknowns on a logarithmic scale
  Evaluation evaluation_;
  double gain_ = 0, damping_ = 0, least_damping_ = 0, rounding_;
  bool evaluated_ = false;  ///< whether the objective's last evaluation was at the present values
};

}  // namespace hybridfit
