// A quick fit with constant rates, which finds the size of everything that the data does not show directly.
// It makes training independent of units, and gives every start a first guess that does not blow up.
#pragma once

#include <vector>

#include "fitting/objective.hpp"
#include "training/training_data.hpp"

namespace hybridfit {

struct Pilot {
  std::vector<double> rates;        ///< the best constant ones
  std::vector<double> rate_scales;  ///< by how much each may be expected to vary
  std::vector<double>
      scanned_parameters;  ///< the study's starts, but where another order of magnitude is far better
  std::vector<Transform> parameters, starts;
  std::vector<StateScale> state_scales;
  /// By run and network input: the values at the sampled times, from the samples where there are any.
  std::vector<std::vector<std::vector<double>>> network_inputs;
  std::vector<Comparisons> comparisons;  ///< empty if the slopes of some state are unknown
};

/// Throws DataError if the equations are not finite at the start of a run.
Pilot run_pilot(const Equations& equations, const TrainingData& data, const Settings& settings,
                const Plugins& plugins);

/// A member with constant rates, and with the parameters and fitted starts at their first guesses.
Member first_guess(const Equations& equations, const TrainingData& data);

/// The scales of the states, after a look at simulations of those that are not measured.
std::vector<StateScale> scales_by_simulation(const Equations& equations, const TrainingData& data,
                                             const Member& constant_rates, Integrator integrator);

/// The unknowns of a fit at their first guesses, with the weights at 0.
Vector first_values(const Equations& equations, const TrainingData& data, const Unknowns& unknowns,
                    const Split& split, const std::vector<double>& parameters);

/// How training simulates, until it proves too coarse.
Accuracy working_accuracy(const Equations& equations, Integrator integrator);

}  // namespace hybridfit
