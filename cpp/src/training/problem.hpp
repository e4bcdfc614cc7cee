// Everything that the starts of one training share. It never changes once it is built.
#pragma once

#include "hybridfit/training.hpp"
#include "model/ensemble.hpp"
#include "training/groupings.hpp"
#include "training/pilot.hpp"

namespace hybridfit {

class Problem {
 public:
  /// With nothing to fit, it only has its equations, its data and their overview.
  Problem(const Process& process, const std::vector<Run>& runs, const Settings& settings, Plugins plugins);
  Problem(const Problem&) = delete;

  const Settings& settings() const { return overview.settings; }
  bool has_unknowns() const {
    return equations.has_network() || !equations.process.parameters.empty() ||
           !equations.fitted_states.empty();
  }
  Accuracy working_accuracy() const;
  /// How reported errors are simulated: just as predictions are.
  Accuracy final_accuracy() const;

  Overview overview;
  Strategy strategy;
  Plugins plugins;
  Equations equations;
  RunSet data;
  Groupings groupings{equations, data};
  Cuts cuts;  ///< of the long records
  std::vector<Split> boots;
  Pilot pilot;
  Structure structure;

 private:
  void plan_boots(const Settings& given);
};

}  // namespace hybridfit
