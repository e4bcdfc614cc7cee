// The phase of a start that fits long records in segments.
#pragma once

#include <functional>

#include "training/priors.hpp"

namespace hybridfit {

struct Shot {
  Vector values;
  double damping;
};

/// The model is learned while each segment is pulled to its first samples, and the gaps hardly count. Then
/// the pull is taken away and the gaps are closed. Gives new values for the unknowns of `whole`, or nothing
/// if the segments diverge. `update` makes one update.
std::optional<Shot> fit_in_segments(const Problem& problem, const Split& split, const Dynamics& dynamics,
                                    const Position& whole, Priors& priors, const Team& team,
                                    const std::function<bool(LevenbergMarquardt&)>& update);

}  // namespace hybridfit
