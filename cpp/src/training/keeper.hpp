// What is kept of a start's iterations. Its size does not grow with their number.
#pragma once

#include <vector>

#include "fitting/objective.hpp"
#include "hybridfit/training.hpp"

namespace hybridfit {

struct Snapshot {
  long step = 1, iteration = 0;
  Evaluation errors;
  Vector values;
};

class Keeper {
 public:
  /// With `keeps_last`, the latest model counts as the best.
  Keeper(long best_models, bool keeps_last) : most_(best_models), keeps_last_(keeps_last) {}

  /// True if this is the best validation error so far.
  bool offer(long step, long iteration, const Evaluation& errors, const Vector& values);
  /// Scores the kept models anew.
  void rescore(Objective& objective);
  void clear() { kept_.clear(); }
  /// Each model once, best validation error first.
  const std::vector<Snapshot>& kept() const { return kept_; }

 private:
  void prune();

  long most_;
  bool keeps_last_;
  std::vector<Snapshot> kept_;
};

/// Appends a point, and drops every other one whenever the curve gets long.
class LearningCurve {
 public:
  void add(long iteration, const Evaluation& errors);
  std::vector<CurvePoint> points;

 private:
  long stride_ = 1;
};

}  // namespace hybridfit
