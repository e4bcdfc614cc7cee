// Everything that the starts of one training share. It never changes once it is built.
#pragma once

#include "model/ensemble.hpp"
#include "training/pilot.hpp"

namespace hybridfit {

class Problem {
 public:
  Problem(const Process& process, const std::vector<Run>& runs, const Settings& settings, Plugins plugins);
  Problem(const Problem&) = delete;

  const Settings& settings() const { return overview.settings; }
  Unknowns unknowns(const Split& split) const;
  /// How reported errors are simulated: just as predictions are.
  Accuracy final_accuracy() const;

  Overview overview;
  Plugins plugins;
  Equations equations;
  Evidence evidence;
  std::vector<Split> boots;
  Pilot pilot;
  Structure structure;
};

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
