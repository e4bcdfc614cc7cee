// A quick fit with constant rates, which finds the size of everything that the data does not show directly.
// It makes training independent of units, and gives every start a first guess that does not blow up.
#pragma once

#include <vector>

#include "training/constant_fit.hpp"
#include "training/segments.hpp"

namespace hybridfit {

struct Pilot {
  ConstantRates constant;
  std::vector<double>
      scanned_parameters;  ///< the study's starts, but where another order of magnitude is far better
  std::vector<StateScale> state_scales;
  std::vector<std::vector<double>> initial;  ///< by run and state, with first samples taken as they are
  /// By run and network input: the values at the sampled times, from the samples where there are any.
  std::vector<std::vector<std::vector<double>>> network_inputs;
  std::vector<RunSlopes> slopes;  ///< empty if those of some state are unknown
  bool slopes_guide = false;      ///< whether there are any, and the balances can be expected to match them
};

/// `runs` are those that `data` was made from. Throws DataError if the equations are not finite on a run's
/// first row, or if a volume reaches 0.
Pilot run_pilot(const Equations& equations, const std::vector<Run>& runs, const RunSet& data,
                const Cuts& cuts, const Settings& settings, const Plugins& plugins, const Strategy& strategy);

}  // namespace hybridfit
