// A model's rates, terms and outputs at points that need not lie on any run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hybridfit/simulator.hpp"
#include "model/ensemble.hpp"

namespace hybridfit {

/// Values of states, inputs and `t`: one for each point, or one for all.
using PointValues = std::map<std::string, Values>;

/// The members' mean of the `wanted` rates, terms or outputs. With none wanted, it gives the rates, or for a
/// model without a network the terms that can be worked out. A state that only fades a rate may be left out,
/// and has then not run out. Throws DataError for a name that is unknown, or absent and needed.
std::vector<Column> evaluate_at(const Ensemble& ensemble, const std::vector<std::string>& wanted,
                                const PointValues& given, std::size_t points);

}  // namespace hybridfit
