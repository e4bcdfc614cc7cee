#pragma once

#include "training/problem.hpp"

namespace hybridfit {

/// What the starts of one boot share.
struct BootSetup {
  /// Calls the scalers.
  BootSetup(const Problem& problem, Split split);

  /// Random weights that give about the pilot's constant rates.
  void draw_weights(Random& random, Vector& values) const;

  Split split;
  std::vector<int> layer_sizes;
  Member blank;                                    ///< a member that lacks only its fitted numbers
  std::vector<double> input_means, input_spreads;  ///< of the scaled inputs
  std::vector<double> output_biases;
};

}  // namespace hybridfit
