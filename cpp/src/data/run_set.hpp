// The runs of a study, prepared, and the scales that their samples set.
#pragma once

#include <string>
#include <vector>

#include "data/sampled_run.hpp"
#include "hybridfit/settings.hpp"

namespace hybridfit {

struct RunSet {
  /// Throws DataError, and adds what the user should know to `warnings`. With `usual_sigmas`, those of a
  /// trained model, a sample needs no sigma of its own.
  RunSet(const Equations& equations, const std::vector<Run>& all, const Plugins& plugins,
         std::vector<std::string>& warnings, ErrorEvaluation evaluation = ErrorEvaluation::original,
         std::span<const double> usual_sigmas = {});

  /// Whether a state has samples after the first row of some run.
  bool is_measured(int state) const;
  /// The mean of each signal on the runs' first rows.
  std::vector<double> typical_inputs() const;

  std::vector<SampledRun> runs;
  std::vector<SampledRun> test_runs;  ///< they have no part in anything else here
  std::vector<double> spreads;        ///< of each output's samples
  std::vector<double> sigmas;         ///< each output's usual one
  double duration = 1;                ///< of a typical run
};

/// The process with what it leaves to the data: the outputs that it does not name, and the time of [initial].
Process completed(Process process, const std::vector<Run>& runs);

}  // namespace hybridfit
