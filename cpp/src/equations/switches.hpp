#pragma once

#include "equations/nonnegative.hpp"

namespace hybridfit {

/// Turns each where() whose condition depends on a state into a very narrow ramp. A state can slide along
/// such a switch, as in `feed - where(S > 0, uptake, 0)`, and no step is short enough to follow that across a
/// jump. The ramp lies on the side of the strict inequality, so the value at equality stays as written.
Exprs soften_switches(Graph& graph, const Layout& layout, const std::vector<StateScale>& scales,
                      const Exprs& roots);

/// For a solver that is not ours: expressions that change sign where it could step over something unseen.
/// That is a switch in time, or the whole range in which a state with a guessed sign fades.
Exprs switch_indicators(Graph& graph, const Layout& layout, const std::vector<StateScale>& scales,
                        const Guarded& guarded);

}  // namespace hybridfit
