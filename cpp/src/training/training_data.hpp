// The runs of a study, prepared, and the scales that their samples set.
#pragma once

#include <string>
#include <vector>

#include "fitting/trajectory_block.hpp"

namespace hybridfit {

struct TrainingData {
  /// Test runs are checked and listed in `overview`, and otherwise left out.
  TrainingData(const Equations& equations, const std::vector<Run>& runs, const Settings& settings,
               const Plugins& plugins, Overview& overview);

  std::vector<SampledRun> runs;
  std::vector<Schedule> test_runs;
  std::vector<double> spreads;  ///< of each output's samples
  double duration = 1;          ///< of a typical run
  std::vector<double> sigmas;   ///< each output's usual one
};

/// The process with its default outputs, if it names none.
Process with_outputs(Process process, const std::vector<Run>& runs);

/// `peaks` are the largest magnitudes in a simulation, for the states that are not measured; or empty.
std::vector<StateScale> state_scales(const Equations& equations, const TrainingData& data,
                                     const std::vector<double>& peaks);

/// Where only some outputs have a sigma, a network would neglect the others, whose default is their whole
/// spread. So training takes those to be as precise, for their spread, as the given ones. 0 leaves a sigma as
/// it is.
std::vector<double> working_sigmas(const Equations& equations, const TrainingData& data);

/// A fitted start's first guess in one run: its starting sample, the study's start, its first later sample,
/// or 1.
double guess_start(const Equations& equations, const SampledRun& run, int state);

/// The mean of each signal at the start of the runs.
std::vector<double> typical_inputs(const std::vector<SampledRun>& runs);

}  // namespace hybridfit
