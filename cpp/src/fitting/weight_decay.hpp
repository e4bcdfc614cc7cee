// Holding overfitting back with no setting to tune.
#pragma once

#include <vector>

#include "fitting/unknowns.hpp"

namespace hybridfit {

/// A penalty on the squares of the weights, whose strength is set by the evidence (MacKay, Neural Computation
/// 4, 1992).
class WeightDecay {
 public:
  /// With `adapts` false, the strength stays as it is.
  WeightDecay(const std::vector<int>& layer_sizes, int unknowns, double strength, bool adapts = true);

  /// For each unknown; 0 for those that are not weights.
  const Vector& strengths() const { return strengths_; }
  bool adapts() const { return adapts_; }
  /// `determined` is the share of each unknown that the data, not the penalty, decides.
  void update(const Vector& values, const Vector& determined, double cost, double samples);

 private:
  std::vector<int> groups_, families_;
  Vector strengths_;
  bool adapts_;
};

}  // namespace hybridfit
