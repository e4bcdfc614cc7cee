// The equations compiled for one set of scalers: everything of a model but its weights and parameters.
#pragma once

#include <string>
#include <vector>

#include "equations/function.hpp"
#include "equations/nonnegative.hpp"
#include "hybridfit/model.hpp"

namespace hybridfit {

/// What all members of a model share beyond the equations.
struct Structure {
  std::vector<int> layer_sizes;
  std::string activation = "x", output_activation = "x";
  std::vector<StateScale> scales;
  double duration = 1;  ///< of a typical run
};

/// The structure in which the network's rates do not fade, but for states under a root, which has no value
/// below 0.
Structure without_fading(const Equations& equations, Structure structure);

/// Where each group of values begins in Dynamics::table.
struct TableLayout {
  int outputs = 0, terms = 0, rates = 0, network_inputs = 0, size = 0;  // the states come first
};
TableLayout table_layout(const Equations& equations);

/// What a simulation can be differentiated by, beyond its weights, parameters and initial states. Each costs
/// time.
struct Extras {
  bool rate_factors = false;
  bool controls = false;  ///< inputs, their slopes, and the amounts of events
  bool biases = false;    ///< the shifts of a group
};

struct Dynamics {
  /// Takes the scalers and the rates' offsets and scales from `member`.
  Dynamics(const Equations& equations, const Structure& structure, const Member& member, Extras extras = {});

  /// A frame for any of the functions.
  LaneBuffer make_frame() const;

  const Equations& equations;
  std::vector<StateScale> scales;
  double duration;
  int weight_count = 0;
  std::vector<int> coefficients;  ///< the variables that the functions are differentiated by
  std::set<int> held;             ///< the states whose consumption fades at 0

  Function balances;
  Function outputs;
  Function table;                 ///< states, outputs, terms, rates and the network's unscaled inputs
  std::vector<Function> events;   ///< each gives all states
  std::vector<Function> initial;  ///< likewise, in the order of Equations::initial
};

}  // namespace hybridfit
