// Where a start begins.
#pragma once

#include "fitting/levenberg_marquardt.hpp"
#include "training/boot_setup.hpp"

namespace hybridfit {

/// The starts of a boot differ in their random weights, and in how they treat the parameters, since no one
/// way suits every guess. Odd starts begin at the pilot's parameters and learn from slopes first; even ones
/// begin at the study's. The second and third of every four keep positive parameters positive. From the fifth
/// on, all scatter. Without a network, those from the third on begin where a search of their own has led.
class FirstGuess {
 public:
  FirstGuess(const Problem& problem, const BootSetup& boot, long start, Random& random, const Team& team);

  const Unknowns& unknowns() const { return unknowns_; }
  const Vector& values() const { return values_; }
  bool learns_from_slopes() const { return learns_from_slopes_; }

  /// Restarts the optimiser at the better of `preferred` and this guess. If both blow up, it tries ever tamer
  /// ones.
  bool restart_where_finite(LevenbergMarquardt& optimiser, const Vector& preferred);

 private:
  void multiply_parameter(Vector& values, int parameter, double factor) const;

  const BootSetup& boot_;
  Random& random_;
  Unknowns unknowns_;
  Vector values_;
  bool learns_from_slopes_;
};

}  // namespace hybridfit
