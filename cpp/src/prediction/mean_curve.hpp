// The prediction that needs no model: what the other runs did.
#pragma once

#include <vector>

#include "data/curve.hpp"

namespace hybridfit {

/// One output's samples, joined by straight lines and averaged over the runs that last so long; beyond all of
/// them, the mean of their last samples. Time counts from each run's first row.
class MeanCurve {
 public:
  explicit MeanCurve(std::vector<Series> runs);

  /// Without one of the runs, or with -1 from all. NaN if there is no other.
  double at(double elapsed, int without) const;

 private:
  /// The sum of the curves from this time to the next knot, so that a look-up does not visit every run.
  struct Knot {
    double time = 0, sum = 0, slope = 0, runs = 0;
  };

  std::vector<Series> series_;
  std::vector<Knot> knots_;
  double last_sum_ = 0, sampled_runs_ = 0;
};

}  // namespace hybridfit
