// A process as the engineer describes it: the tables of a study file, with expressions as text.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hybridfit {

struct Input {
  std::string name;
  std::string interpolation = "Linear";
  std::string package{};            ///< of the interpolator, to tell users what to install
  std::optional<double> missing{};  ///< the value before the input is first logged in a run
  bool hold = false;                ///< whether its last value holds where the log ends long before the run
};

struct Constant {
  std::string name;
  double value = 0;
};

struct Parameter {
  std::string name;
  double start = 0;
  std::optional<double> min{}, max{};
  std::string per{};  ///< a column of Run::groups, or "run": it has a value for each group
};

struct Definition {
  std::string name;
  std::string expression;
};

/// With no outputs there is no network, and the process is purely mechanistic.
struct Network {
  std::vector<std::string> inputs;  ///< expressions
  std::vector<std::string> outputs;
  int hidden_layers = 1;
  int hidden_units = 6;
  std::string activation = "Tanh";
  std::string output_activation = "Lin";
  std::vector<std::string> scalers = {"ZScore"};  ///< one for all inputs, or one for each
  std::string per{};  ///< a column of Run::groups, or "run": the rates differ between its groups
};

struct State {
  std::string name;
  std::string rate;
  /// Unset: a balance with the network in it cannot take the state below zero, unless the data goes there.
  std::optional<bool> nonnegative{};
  std::string initial{};  ///< an expression, for runs with no sample at their start
  bool fit = false;       ///< estimate the starting value of each training run
  bool exact = false;     ///< take its first samples as exact, whatever training learns about the noise
};

struct Output {
  std::string name;
  std::string value{};  ///< an expression; empty means the state, term or rate of this name
  /// An expression of constants, data columns and the measured value, which goes by the output's name or
  /// `value`. Empty means the standard deviation of the samples.
  std::string sigma{};
  std::string interpolation = "Linear";
};

/// What rows of one time mean that hold the same amount of an event.
enum class Repeated { refuse, once, each };

/// Fires on each row where the column of this name holds a number other than 0.
struct Event {
  std::string name;
  std::vector<Definition> updates{};  ///< new values of states, all computed from the old ones
  std::string volume{};               ///< for a bolus: the state or input that the amount is added to
  std::vector<Definition> feed{};     ///< the concentrations in a bolus
  std::vector<std::string> keep{};    ///< states that a bolus does not dilute
  Repeated repeated = Repeated::refuse;
};

struct Process {
  std::vector<Input> inputs;
  std::vector<Constant> constants;
  std::vector<Parameter> parameters;
  Network network;
  std::vector<Definition> terms;
  std::vector<State> states;
  /// Every other state that has samples is an output too, but for a bolus's volume and `not_outputs`.
  std::vector<Output> outputs;
  std::vector<Event> events;
  std::vector<std::string> not_outputs{};
  /// When the states have their `initial` values: at this time, which is 0 unless set,
  std::optional<double> initial_time{};
  bool initial_on_first_row = false;  ///< or on each run's first row, whatever its time
};

}  // namespace hybridfit
