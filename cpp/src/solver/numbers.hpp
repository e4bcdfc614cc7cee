#pragma once

#include <algorithm>
#include <vector>

#include "equations/equations.hpp"
#include "hybridfit/model.hpp"

namespace hybridfit {

/// A member's parameter, or after those the factor that leaves one of its rates as it is.
inline double own_coefficient(const Equations& equations, const Member& member, int index) {
  const int rate = index - length(member.parameters);
  return rate < 0 ? member.parameters[index] : equations.exponents[rate] ? 0 : 1;
}

/// The numbers that a simulation of eight runs depends on. All but the weights may differ between the lanes.
struct Numbers {
  Numbers() = default;
  /// Those of a member, whose weights must outlive them.
  Numbers(const Equations& equations, const Member& member)
      : weights(member.weights.data()),
        initial(equations.state_count(), Lanes::Constant(kMissing)),
        typical_initial(member.initial) {
    for (int k = 0; k < length(member.parameters) + length(equations.exponents); ++k)
      coefficients.push_back(Lanes::Constant(own_coefficient(equations, member, k)));
  }

  void write_coefficients(const Layout& layout, Lanes* frame) const {
    std::ranges::copy(coefficients, frame + layout.parameters);
    std::ranges::copy(biases, frame + layout.biases);
  }

  const double* weights = nullptr;
  LaneBuffer coefficients;  ///< the parameters, then the rates' factors
  LaneBuffer biases;        ///< the shifts of the lanes' groups, if the dynamics has any
  LaneBuffer initial;       ///< of each state; NaN leaves it to the run's first sample, or to [initial]
  std::vector<double> typical_initial;  ///< of each state with `fit`, for a run with neither
};

}  // namespace hybridfit
