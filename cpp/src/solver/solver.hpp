// Carries up to eight runs along their grids. Each lane chooses its own steps and method, and no lane's
// result depends on the others.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "data/grid.hpp"
#include "hybridfit/limits.hpp"
#include "hybridfit/settings.hpp"
#include "solver/numbers.hpp"
#include "solver/stepper.hpp"
#include "solver/trace.hpp"
#include "support/parallel.hpp"

namespace hybridfit {

/// The tolerance of predictions, and of every error that is reported.
inline constexpr double kPredictionTolerance = 1e-5;

struct Stepping {
  Integrator method = Integrator::automatic;
  double longest_step = kInfinity;
  /// Of one step, as a share of sigma. With 0, steps are as long as allowed, whatever their error.
  double tolerance = kPredictionTolerance;
  /// A run has diverged once it takes this many more steps than its grid and `longest_step` demand,
  long spare_steps = 200'000;
  double largest_state = 1e100;  ///< or once a state is this many times its size
  bool checked = false;          ///< against finer steps, by the caller, so that it needs no caution
};

/// How predictions step.
inline Stepping stepping_of(Integrator integrator, std::optional<double> dt) {
  return {.method = integrator, .longest_step = dt.value_or(kInfinity), .spare_steps = limits::steps};
}

/// A volume that reached 0.
struct Emptied {
  int state = 0;
  int firing = -1;  ///< of the schedule, if that did it
};

class Solver {
 public:
  explicit Solver(const Dynamics& dynamics, const Team* team = nullptr);

  /// Puts each run at its start. `trace`, unless null, records all that follows.
  void begin(std::span<const RunView> runs, const Numbers& numbers, const Stepping& stepping,
             Trace* trace = nullptr);
  /// Sends all lanes along a new grid, from their present states.
  void redirect(const RunView& run);
  /// Fires the events of the present stop and goes on to the next reported one. False if no lane got
  /// anywhere.
  bool advance();
  /// Fires one event in the lanes of the mask. A bolus into an input is added to `volume`, or else to that
  /// input just before this time, and to the earlier boluses of this time.
  void fire(int event, const Lanes& amounts, const Lanes& lanes, std::optional<double> volume = {});
  /// To be called when the schedules' curves have changed. An input whose new value is not NaN holds the
  /// boluses fired so far.
  void reread(std::span<const double> inputs);

  /// Appends all that decides how a lane goes on from a stop, but for its run and its numbers.
  void save(int lane, std::vector<double>& memory) const;
  /// Takes that up again after `redirect`, and returns the end of what it has read.
  const double* restore(int lane, const double* memory);

  /// Puts a lane where lane 0 of a solver on the same grid stands, even if it had failed. It keeps its
  /// numbers.
  void copy_lane(int lane, const Solver& from);
  /// These two take effect from the present stop on.
  void set_state(int lane, int state, double value) { stepper_.states[state][lane] = value; }
  void set_coefficient(int lane, int index, double value) {
    stepper_.frame[dynamics_.equations.layout.parameters + index][lane] = value;
  }

  /// Evaluates a function at the present states, with the inputs as they are logged at this time.
  const Lanes* evaluate(const Function& function);
  /// The same for users' eyes: a state that lies negligibly below 0 counts as 0.
  const Lanes* evaluate_reported(const Function& function);
  const LaneBuffer& states() const { return stepper_.states; }
  /// The mask of the lanes that the last `begin` or `advance` brought to a reported stop.
  const Lanes& arrived() const { return arrived_; }
  void fail(int lane);
  bool failed(int lane) const { return lanes_[lane].failed; }
  /// Set where that is why the lane failed.
  const std::optional<Emptied>& emptied(int lane) const { return lanes_[lane].emptied; }
  double time(int lane) const { return clock_.now[lane]; }

 private:
  struct Lane {
    RunView run;
    int stop = 0;    ///< the last one reached
    int firing = 0;  ///< the next one due
    double steps_left = 0;
    double votes = 0;  ///< recent steps that spoke for the other method
    bool failed = false;
    std::optional<Emptied> emptied{};
  };

  /// Visits the numbers of a lane that `save` keeps.
  template <class Self, class Visit>
  static void for_each_saved(Self& solver, int lane, const Visit& visit);
  /// A state that must not be negative may lie below 0 by this much.
  double negligible(int state) const;
  Lanes* load_point();
  void enter(int lane, const RunView& run);
  void set_initial_states(const Numbers& numbers);
  void leave_stops();
  void jump(const Function& function, const Lanes& lanes);
  void watch_volume(int state, const Lanes& after, bool by_event);
  void take_step();
  Lanes crossings() const;
  void choose_lengths(const Lanes& accepted, const Lanes& share);
  bool chooses_methods() const {
    return stepping_.method == Integrator::automatic && stepping_.tolerance > 0;
  }
  void choose_methods(const Lanes& accepted, const Lanes& pieces);
  /// Those lanes of the mask for which a step of this length is stiff.
  void turn_implicit(const Lanes& lanes, const Lanes& length);
  void record_step(std::size_t record, const Lanes& accepted);

  const Dynamics& dynamics_;
  const Team* team_;
  Stepper stepper_;
  Stepping stepping_;
  Trace* trace_ = nullptr;
  std::array<Lane, kLanes> lanes_;
  LaneBuffer added_volumes_;  ///< to each input, by the events at `fired_at_`
  Lanes fired_at_ = Lanes::Zero();
  Clock clock_;
  Step step_;
  Lanes target_ = Lanes::Zero();  ///< the time of the next stop
  Lanes wanted_ = Lanes::Zero();  ///< the length of the next step
  Lanes implicit_ = Lanes::Zero(), moving_ = Lanes::Zero(), leaving_ = Lanes::Zero(),
        arrived_ = Lanes::Zero();
};

}  // namespace hybridfit
