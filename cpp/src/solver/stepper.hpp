// One attempt at a Runge-Kutta step, explicit or implicit lane by lane.
#pragma once

#include "equations/dynamics.hpp"
#include "solver/input_feed.hpp"
#include "solver/methods.hpp"
#include "solver/stage_matrix.hpp"

namespace hybridfit {

/// The time of each lane, and the stops on either side of it.
struct Clock {
  Lanes now = Lanes::Zero();
  /// Stages stay just inside the stops, so that they see the held inputs of their own step.
  Lanes earliest = Lanes::Zero(), latest = Lanes::Zero();
};

class Stepper {
 public:
  explicit Stepper(const Dynamics& dynamics);

  /// Computes `next` from `states`. With a tolerance, it also estimates `error` (above 1 is too large) and
  /// `stiffness`; without one, the error is 0. It is infinite where the step failed.
  /// `records`, unless null, receives a record of each stage.
  void attempt(const Clock& clock, const Step& step, double tolerance, Lanes* records);
  /// Of the balances at the present states. Unlike `stiffness`, it also shows a fast mode that is at rest, or
  /// small beside others.
  Lanes fastest_rate(const Lanes& time);
  const Lanes& first_slope(int state) const { return slopes_[state]; }

  const double* weights = nullptr;
  LaneBuffer frame, states, next;
  LaneBuffer floors;  ///< of each state: its scale's, or its starting value if that is smaller
  InputFeed feed;
  Lanes error = Lanes::Zero();
  Lanes stiffness = Lanes::Zero();  ///< the step's length times the fastest rate of decay

 private:
  Lanes* slopes(int stage) { return slopes_.data() + stage * size_; }
  void solve_stage(const Step& step, int stage, double tolerance);
  void estimate_error(const Step& step, double tolerance);
  void estimate_stiffness(const Step& step);
  /// The size against which an error in a state of this magnitude is measured.
  Lanes yardstick(int state, const Lanes& magnitude) const;

  const Dynamics& dynamics_;
  int size_;
  StageMatrix matrix_;
  LaneBuffer slopes_, base_, guess_, update_, inverse_yardsticks_;
  Lanes unsolved_ = Lanes::Zero();
};

}  // namespace hybridfit
