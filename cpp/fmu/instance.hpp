// One running FMU: a Simulator behind numbered variables. Every mistake is an exception, and a copy is a
// saved state.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "fmi2.hpp"
#include "hybridfit/simulator.hpp"
#include "variables.hpp"

namespace hybridfit::fmu {

class Instance {
 public:
  explicit Instance(Model model);

  const Model& model() const { return model_; }
  double time() const { return simulator_.time(); }

  void set_start_time(double time);
  void finish_initialising();
  void set(Reference reference, double value);
  void set_boolean(Reference reference, bool value);
  void set_slope(Reference reference, double slope);
  double get(Reference reference);
  bool get_boolean(Reference reference);
  void step(double from, double length);

  /// What the user should know, and has not yet been told.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  /// The two signals that can fire an event.
  struct Trigger {
    double amount = 0;
    bool due = false;  ///< the amount has changed since the last step
    double fired_at = 0;
    double total = 0, fired_total = 0;
  };

  const Variable& variable(Reference reference) const;
  void require_initialising(const std::string& what) const;
  void require_rate_for(std::size_t input, double value) const;
  void require_clear_events() const;
  void apply_settings();
  void fire_due_events();
  void note_diverged_members();

  Model model_;
  std::vector<Variable> variables_;
  std::vector<double> starts_, inputs_, slopes_;
  std::vector<double> inputs_before_;      ///< at the end of the last step
  std::vector<std::size_t> slope_inputs_;  ///< for each input, its der(NAME); past the end if it has none
  std::vector<bool> given_;                ///< for each input, whether the host has ever set it
  std::vector<Trigger> triggers_;
  std::vector<double> states_, outputs_, rates_;
  Simulator simulator_;
  double start_time_ = 0;
  bool long_pulses_ = false;
  bool initialising_ = true;
  bool settings_changed_ = true;  ///< since the simulator was given them
  bool results_known_ = false;
  std::size_t diverged_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace hybridfit::fmu
