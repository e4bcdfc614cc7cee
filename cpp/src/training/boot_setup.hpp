#pragma once

#include "training/problem.hpp"

namespace hybridfit {

/// The scaler of an input that a boot leaves out of its network.
inline constexpr const char* kIdleInput = "0";

/// What the starts of one boot share.
struct BootSetup {
  /// Calls the scalers.
  BootSetup(const Problem& problem, Split split);

  /// Random weights that give about the pilot's constant rates.
  void draw_weights(Random& random, Vector& values) const;

  Split split;
  const Strategy& strategy;
  std::vector<int> layer_sizes;
  Member blank;                                    ///< with weights of 0, and the pilot's parameters
  std::vector<double> input_means, input_spreads;  ///< of the scaled inputs
  std::vector<double> output_biases;
};

}  // namespace hybridfit
