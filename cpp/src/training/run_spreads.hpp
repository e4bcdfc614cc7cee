// The priors of the runs' blocks, whose spreads are learned from the evidence.
#pragma once

#include "fitting/levenberg_marquardt.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

class RunSpreads {
 public:
  RunSpreads(const Unknowns& unknowns, const Strategy& strategy);

  /// `unit` is the variance of a weighted residual.
  void set_precisions(double unit, Vector& precisions) const;
  void adapt(const Vector& values, const Vector& determined);
  /// What the blocks add to minus the logarithm of the evidence.
  double loss(const Vector& values, const Vector& determined) const;
  /// Fills in the spreads and the initial values.
  void describe(const Vector& values, int states, Variation& variation) const;

 private:
  double mean_of(int block, const Vector& values) const;

  const Unknowns* unknowns_;
  const Strategy* strategy_;
  std::vector<double> spreads_;  ///< of each block
};

}  // namespace hybridfit
