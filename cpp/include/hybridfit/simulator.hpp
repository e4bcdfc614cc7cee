// A trained model inside a host program. Arrays follow the order of the names in Model; a wrong length
// throws. Objects of both classes hold scratch memory: give each thread its own. Their calls allocate
// nothing, unless their comment says so.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hybridfit/model.hpp"

namespace hybridfit {

using Values = std::span<const double>;
using Results = std::span<double>;

/// The equations of one member, for a host that has its own solver.
class Evaluator {
 public:
  explicit Evaluator(const Model& model, std::size_t member = 0);
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;
  ~Evaluator();

  void derivatives(double time, Values states, Values inputs, Results slopes);
  /// d slopes[i] / d states[j] goes to jacobian[i * states.size() + j].
  void jacobian(double time, Values states, Values inputs, Results jacobian);
  void outputs(double time, Values states, Values inputs, Results outputs);
  void rates(double time, Values states, Values inputs, Results rates);
  /// Changes the states as the event does where its column holds `amount`.
  void fire(std::size_t event, double amount, double time, Results states, Values inputs);
  /// True if the model has no domain.
  bool in_domain(double time, Values states, Values inputs);

 private:
  struct Workspace;
  std::unique_ptr<Workspace> workspace_;
};

/// Integrates every member separately, as Model::predict does, and reports their mean.
class Simulator {
 public:
  enum class Kind { state, input, output, term, rate, event };
  using Named = std::map<std::string, double>;
  /// All that a simulator has come to, for one of the same model and the same version of this library.
  struct Snapshot {
    std::vector<double> numbers;
  };

  Simulator(const Model& model, double time, Values states, Values inputs);
  /// States that [initial] gives and inputs with `missing` may be left out. `states` also takes the samples
  /// that [initial] reads. Throws DataError for any other name that is missing or unknown.
  static Simulator by_name(const Model& model, double time, const Named& states, const Named& inputs);
  /// A copy goes on exactly as the original would.
  Simulator(const Simulator&);
  Simulator& operator=(const Simulator&);
  Simulator(Simulator&&) noexcept;
  Simulator& operator=(Simulator&&) noexcept;
  ~Simulator();

  /// Starts every member again from these states, and forgets all samples.
  void reset(double time, Values states);
  /// Goes on with other values of some constants and parameters, as in Model::with_values. It allocates.
  void set_values(const Named& values);
  const Model& model() const;
  /// The inputs are held until they are set again. One under der() follows its der(NAME) input.
  void set_inputs(Values inputs);
  /// As above, but each input changes by its slope for each unit of time.
  void set_inputs(Values inputs, Values slopes);
  /// As above, but NaN stands for what is not given: an input with neither value nor slope goes on as it was.
  void update_inputs(Values inputs, Values slopes = {});
  /// A member that diverges is left out from then on. Throws TrainingError when none is left.
  void advance_to(double time);
  void fire(std::size_t event, double amount);
  /// For a bolus whose volume is an input that has already jumped: `volume` is that before this time's
  /// boluses.
  void fire_into(std::size_t event, double amount, double volume);

  /// Corrects the states, parameters and rates by samples of the present time. NaN stands for an output that
  /// has none. `censored` is -1 for a sample that lies below its number, 1 for one above, and else 0.
  void observe(Values outputs, std::span<const signed char> censored = {});
  /// Whether the last call of `observe` left this output's sample out.
  bool was_outlier(std::size_t output) const;
  /// Whether the samples so far show a run like none in training.
  bool unusual() const;
  /// This run's own values, as far as the samples tell: the parameters, and a factor on each rate.
  void parameters(Results parameters) const;
  void rate_factors(Results factors) const;

  /// Where 95 % of each output's samples should fall now.
  void bands(Results low, Results high);
  /// The standard deviation of each state's true value.
  void state_errors(Results errors);
  /// Makes steps cheaper. From then on, `observe`, `bands` and `state_errors` throw.
  void drop_uncertainty();

  /// The derivatives of the states and then the outputs, were they advanced to `time`: row by row, by the
  /// present states, and by a lasting change of each input. The simulator stays where it is. It allocates.
  void derivatives(double time, Results by_states, Results by_inputs) const;

  double time() const;
  void states(Results states);
  void inputs(Results inputs) const;
  void outputs(Results outputs);
  void terms(Results terms);
  void rates(Results rates);
  bool in_domain();

  const std::vector<std::string>& names(Kind kind) const;
  /// The place of a name in the arrays of its kind. Both throw DataError, and suggest the nearest name.
  std::size_t index(Kind kind, std::string_view name) const;
  /// Of the state, input, output, term or rate of this name.
  double value(std::string_view name);

  bool diverged(std::size_t member) const;
  void member_states(std::size_t member, Results states) const;
  /// Starts one member again from these states, even if it had diverged.
  void set_member_states(std::size_t member, Values states);

  /// Only the first use of a snapshot allocates.
  void save(Snapshot& snapshot) const;
  void restore(const Snapshot& snapshot);

 private:
  struct Workspace;
  explicit Simulator(const Model& model);
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace hybridfit
