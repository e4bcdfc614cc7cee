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
  TrainingData data;
  std::vector<Split> boots;
  Pilot pilot;
  Structure structure;
};

}  // namespace hybridfit
