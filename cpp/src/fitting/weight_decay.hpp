// Holding overfitting back with no setting to tune.
#pragma once

#include <vector>

#include "fitting/unknowns.hpp"

namespace hybridfit {

/// A penalty on the squares of the weights, set by the evidence (MacKay, Neural Computation 4, 1992).
/// Each layer has a strength of its own, and so has each network input: those that do not matter are switched
/// off.
class WeightDecay {
 public:
  /// With `adapts` false, the strength stays as it is.
  WeightDecay(const std::vector<int>& layer_sizes, int unknowns, double strength, bool adapts = true);

  /// For each unknown; 0 for those that are not weights.
  const Vector& strengths() const { return strengths_; }
  bool adapts() const { return adapts_; }
  /// `determined` is the share of each unknown that the data decides. `cost` is the sum of the squares of
  /// `samples` residuals, and `correlation` that of each with the next.
  void update(const Vector& values, const Vector& determined, double cost, double samples,
              double correlation);

 private:
  std::vector<int> layer_sizes_;
  Vector strengths_;
  bool adapts_;
  /// The evidence assumes a converged fit. A large network stops long before, while damping still hides how
  /// many weights the data decides, so it would get too little decay.
  double caution_;
};

}  // namespace hybridfit
