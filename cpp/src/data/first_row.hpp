// Where a run begins.
#pragma once

#include <string>
#include <vector>

#include "data/rows.hpp"
#include "equations/equations.hpp"

namespace hybridfit {

/// Whether a value from [initial] is right at any time: it is worked out from its row, or it never changes.
bool holds_at_any_time(const Equations& equations, const InitialValue& given);

/// The index of the first time at which every state is known, from a sample or from [initial]. Throws
/// DataError if beginning there would lose data, or would apply [initial] at a time for which it may not be
/// meant.
int first_known_time(const Equations& equations, const Rows& rows, std::vector<std::string>& warnings);

/// Says when [initial] holds, where the runs show it: their clocks have an origin of their own, such as a
/// year, or all open at one time with a row that has no sample.
Process with_initial_time(Process process, const std::vector<Run>& runs);

}  // namespace hybridfit
