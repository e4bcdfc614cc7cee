// Keeping states from going negative without creating mass.
//
// Clipping a state, or damping one balance, would leave the other balances running on substrate that is not
// there. Instead the rate that consumes the state fades as the state runs out, in every equation that uses
// the rate. Whatever the equations conserve for any rates, they still conserve.
#pragma once

#include <set>
#include <vector>

#include "equations/equations.hpp"

namespace hybridfit {

/// Why a state is held at 0. Unless it is declared, only a balance with the network in it is guarded, and not
/// while the state is compared with something negative, as a temperature is in `Tj - T`.
enum class Guard {
  none,
  guessed,   ///< its samples stay clear above 0; a value far below 0 shows the guess to be wrong
  observed,  ///< its samples come down to 0 and no further
  declared,  ///< the study says so
};

/// Blank-corrected assays scatter a little below 0. A value below this share of its size shows a signed
/// state.
inline constexpr double kClearlyNegative = -0.04;
/// A sample below this share of its state's size shows that the state runs out.
inline constexpr double kRunOut = 0.005;

/// What the data says about one state.
struct StateScale {
  double size = 1;      ///< its largest magnitude
  double sigma = 1;     ///< the change that matters to the outputs
  double floor = 1e-3;  ///< down to here, its relative error matters
  double fade = 0.02;   ///< consumption fades below this
  Guard guard = Guard::none;
};

struct Guarded {
  Expressions expressions;
  std::set<int> held;  ///< the states whose consumption fades
};

/// The expressions with fading consumption. Terms that vanish with the state anyway are left as written.
/// `graph` is a copy of the equations' own. Switches on states are softened too.
Guarded guard_states(Graph& graph, const Equations& equations, const std::vector<StateScale>& scales);

}  // namespace hybridfit
