// The expressions of a goal, as further terms of a model.
#pragma once

#include <string>
#include <vector>

#include "model/ensemble.hpp"

namespace hybridfit {

/// A copy of the model whose predictions also have these terms, and begin at the very first samples of the
/// `exact_states`. A term's name opens the message of a mistake in it. Besides the study's names, it may use
/// the outputs, and `clock` for the time. All runs are of the model's own group, or else of a new one. Throws
/// StudyError.
Model with_goal(const Ensemble& ensemble, const std::vector<Definition>& terms,
                const std::vector<int>& exact_states, const std::string& clock);

/// After plain least squares, the errors of the outputs are all that is known of how runs differ. This is the
/// variance that they give to one of the goal's terms; after learned noise it is 0.
Expr residual_variance(const Ensemble& ensemble, int term, Graph& graph);

/// By how much held-out runs have widened the bands of the outputs that a term depends on.
double widening(const Ensemble& ensemble, int term);

}  // namespace hybridfit
