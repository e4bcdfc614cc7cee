#pragma once

#include "equations/function.hpp"

namespace hybridfit {

/// The Jacobian J of the balances in the states, and the factors of I - gain * J, in each lane.
class StageMatrix {
 public:
  explicit StageMatrix(const Function& balances);

  /// From a frame in which the balances are differentiated.
  void compute_jacobian(const Lanes* frame, const double* weights);
  /// The same in the lanes of the mask alone. It spoils the factors.
  void renew_jacobian(const Lanes* frame, const double* weights, const Lanes& lanes);
  /// d balance[i] / d state[j]
  const Lanes& jacobian(int i, int j) const { return jacobian_[j * size_ + i]; }
  /// The square root of trace(|J| |J|), which follows the largest eigenvalue whatever the units of the
  /// states.
  Lanes fastest_rate() const;

  /// There is no pivoting, which lanes could not share: a step that meets a small pivot fails its error test,
  /// and a shorter one brings the matrix closer to the identity.
  void factorise(const Lanes& gain);
  void solve(Lanes* vector) const;
  void solve_transposed(Lanes* adjoints, int directions) const;

 private:
  const Function& balances_;
  int size_;
  LaneBuffer identity_, jacobian_, factors_, deltas_;
};

}  // namespace hybridfit
