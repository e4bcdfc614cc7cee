// Keeping states from going negative without creating mass.
//
// Clipping a state, or damping one balance, would leave the other balances running on substrate that is not
// there. Instead the rate that consumes the state fades as the state runs out, in every equation that uses
// the rate. Whatever the equations conserve for any rates, they still conserve.
#pragma once

#include <vector>

#include "equations/equations.hpp"

namespace hybridfit {

enum class Guard {
  none,
  network,  ///< the network's rates fade
  strict,   ///< any consumption fades
};

/// What the data says about one state.
struct StateScale {
  double size = 1;      ///< its largest magnitude
  double sigma = 1;     ///< the change that matters to the outputs
  double floor = 1e-3;  ///< down to here, its relative error matters
  double fade = 0.02;   ///< consumption fades below this
  Guard guard = Guard::none;
};

/// The expressions with fading consumption. Terms that vanish with the state anyway are left as written.
Expressions guard_states(Graph& graph, const Layout& layout, Expressions named,
                         const std::vector<StateScale>& scales);

}  // namespace hybridfit
