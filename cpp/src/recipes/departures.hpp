// The independent ways in which a new run may depart from the typical one.
#pragma once

#include <vector>

#include "prediction/initial_values.hpp"

namespace hybridfit {

/// One standard deviation of one source of doubt.
struct Departure {
  std::vector<double> parameters, rates, initial;  ///< changes; those of the rates are of their logarithms
  bool learnable = false;  ///< whether it is the model's ignorance, which more runs would lessen
};

/// The same sources as in the bands, but for the members' disagreement.
std::vector<Departure> departures_of(const Ensemble& ensemble, const InitialValues& initial);

/// A value after a change, which is taken on a logarithmic scale where the value cannot pass 0.
double changed(double value, double change, bool keeps_sign);

}  // namespace hybridfit
