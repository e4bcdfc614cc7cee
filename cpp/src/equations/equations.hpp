// A process with its names checked and its expressions parsed.
#pragma once

#include <climits>
#include <map>
#include <string>
#include <vector>

#include "expression/graph.hpp"
#include "hybridfit/process.hpp"

namespace hybridfit {

/// Where each group of variables begins. Up to `size`, a variable's index is also its slot in every frame.
struct Layout {
  int states = 0;  ///< their number: they come first
  int time = 0;
  int inputs = 0;
  int slopes = 0;   ///< of the inputs
  int before = 0;   ///< the inputs just before an event
  int samples = 0;  ///< of the outputs, on a run's starting row
  int amounts = 0;  ///< of the events
  int parameters = 0;
  int factors = 0;    ///< by which a run's rates differ from the network's
  int one = 0;        ///< holds 1, the input of the biases
  int biases = 0;     ///< by which a group shifts some of those: see Equations::group_biases
  int constants = 0;  ///< only where they are open
  int size = 0;

  int rates() const { return size; }
};

/// An input, or its slope, that the equations read as time goes on.
struct Signal {
  std::string name;
  int input = 0;
  bool slope = false;
  int slot = 0;
  bool drives = false;     ///< whether the balances use it
  bool is_volume = false;  ///< whether it takes boluses, or the equations divide by it
};

struct Expressions {
  Exprs network_inputs, rates, terms, balances, outputs;
  std::vector<Exprs> events;  ///< the new value of every state

  std::vector<Exprs*> groups() {
    std::vector<Exprs*> all = {&network_inputs, &rates, &terms, &balances, &outputs};
    for (Exprs& event : events) all.push_back(&event);
    return all;
  }
};

/// A state's value from [initial].
struct InitialValue {
  int state = 0;
  Expr value = kNone;
};

/// An export leaves the study's constants open, as variables, so that its user can set them.
enum class Constants { folded, open };

/// A state's value from the sample of an output of another name, the inputs and other measured states.
struct Reading {
  int state = 0, output = 0;
  Expr value = kNone;
};

struct Equations {
  /// Throws StudyError or LimitError.
  explicit Equations(Process process, Constants constants = Constants::folded);

  int state_count() const { return layout.states; }
  bool has_network() const { return !process.network.outputs.empty(); }
  bool uses_network(const Exprs& roots) const { return graph.uses(roots, layout.rates(), INT_MAX); }
  /// Whether training has a say in the expression.
  bool is_fitted(Expr expr) const { return graph.uses({expr}, layout.parameters, INT_MAX); }
  /// The state that an output simply is, or -1.
  int state_of_output(int output) const;
  /// The number of inputs, hidden units and outputs, layer by layer.
  std::vector<int> layer_sizes() const;

  Process process;
  Layout layout;
  Graph graph;
  Expressions expressions;
  Expressions named;                  ///< the same, with the terms, constants and numbers still recognisable
  std::vector<Signal> signals;        ///< all inputs, then the slopes in use
  std::vector<InitialValue> initial;  ///< each after those that it depends on
  std::map<Expr, Expr> open_constants;  ///< from each one's variable to its value in the study
  std::vector<Reading> readings;        ///< in the same kind of order
  std::vector<int> fitted_states;
  std::vector<int> measuring_outputs;     ///< for each state: an output that depends on it alone, or -1
  std::vector<int> volumes;               ///< states that take boluses, or that the equations divide by
  std::vector<int> switching_parameters;  ///< in a balance's condition, such as a lag time
  /// For each rate: whether it stands inside exp() or its kin, so that a run differs by a shift, not a
  /// factor.
  std::vector<bool> exponents;
  std::vector<std::string> group_columns;  ///< all that `per` names, ascending
  /// The weights that each group may shift: the biases of the first hidden layer, then those of the outputs.
  std::vector<int> group_biases;
  bool balances_use_time = false;
  std::vector<double> switch_times;  ///< where a balance compares the time with a number
};

/// The number of weights and biases between layers of these sizes.
long weight_count(const std::vector<int>& layer_sizes);

}  // namespace hybridfit
