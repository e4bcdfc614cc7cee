// Fits in which every rate is a constant.
#pragma once

#include <cmath>

#include "training/free_blocks.hpp"

namespace hybridfit {

struct ConstantProblem {
  const Equations& equations;
  const RunSet& data;
  const std::vector<StateScale>& scales;
  const std::vector<RunSlopes>& slopes;  ///< empty if they are no guide
  Integrator integrator;
  const Strategy& strategy;
};

struct ConstantRates {
  Member member;                    ///< its rate offsets are the best constant rates
  std::vector<double> rate_scales;  ///< by how much each may be expected to vary
  std::vector<double>
      parameter_scales;  ///< the change that moves an output by its spread; NaN where none does
  double explained = 0;  ///< the share of the cost at the first guesses that the constants take away

  /// That of a guess at a parameter, unless it is 0.
  double size_of(int parameter, double guess) const {
    const double reach = parameter_scales[parameter];
    return guess != 0 ? std::abs(guess) : std::isnan(reach) ? 1 : reach;
  }
};

/// The member's weights are the first guesses at the rates.
ConstantRates fit_constant_rates(const ConstantProblem& problem, Member member);

/// The member's parameters, but where another order of magnitude is far better.
std::vector<double> scan_parameters(const ConstantProblem& problem, const Member& member);

}  // namespace hybridfit
