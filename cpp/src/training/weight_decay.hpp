// Holding overfitting back with no setting to tune.
#pragma once

#include <vector>

#include "fitting/levenberg_marquardt.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

/// A penalty on the squares of the weights, set by the evidence (MacKay, Neural Computation 4, 1992).
/// Each layer has a strength of its own, and so has each network input: those that do not matter are switched
/// off.
class WeightDecay {
 public:
  WeightDecay(const std::vector<int>& layer_sizes, const Strategy& strategy);

  /// For each weight.
  const Vector& strengths() const { return strengths_; }
  /// After an update of the optimiser. `determined` is the share of each unknown that the data decides.
  void adapt(LevenbergMarquardt& optimiser, const Vector& determined);

  double most = kInfinity;  ///< that a strength is adapted to

 private:
  std::vector<int> layer_sizes_;
  const Strategy* strategy_;
  double caution_;
  Vector strengths_;
};

}  // namespace hybridfit
