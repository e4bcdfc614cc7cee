// A trained model inside a host program. Arrays follow the order of the names in Model; a wrong length
// throws. Objects of both classes hold scratch memory: give each thread its own. Their calls allocate
// nothing.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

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
  Simulator(const Model& model, double time, Values states, Values inputs);
  Simulator(Simulator&&) noexcept;
  Simulator& operator=(Simulator&&) noexcept;
  ~Simulator();

  /// Starts every member again from these states.
  void reset(double time, Values states);
  /// The inputs are held until they are set again. One under der() follows its der(NAME) input.
  void set_inputs(Values inputs);
  /// As above, but each input changes by its slope for each unit of time.
  void set_inputs(Values inputs, Values slopes);
  /// A member that diverges is left out from then on. Throws TrainingError when none is left.
  void advance_to(double time);
  void fire(std::size_t event, double amount);

  double time() const;
  void states(Results states);
  void outputs(Results outputs);
  void rates(Results rates);
  bool in_domain();

  bool diverged(std::size_t member) const;
  void member_states(std::size_t member, Results states) const;

 private:
  struct Workspace;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace hybridfit
