#include "training/start.hpp"

#include <algorithm>
#include <cmath>

#include "training/first_guess.hpp"
#include "training/keeper.hpp"
#include "training/refine_steps.hpp"
#include "training/weight_decay.hpp"
#include "training/weighting.hpp"

namespace hybridfit {
namespace {

/// Tells when the cost has stopped falling fast.
class Settling {
 public:
  explicit Settling(const Strategy& strategy) : strategy_(strategy) {}

  void see(double cost) {
    if (!over()) slow_ = cost > (1 - strategy_.settled_gain) * last_ ? slow_ + 1 : 0;
    last_ = cost;
  }
  bool over() const { return slow_ >= strategy_.settled_updates; }

 private:
  const Strategy& strategy_;
  double last_ = kInfinity;
  int slow_ = 0;
};

class StartTrainer {
 public:
  StartTrainer(const Problem& problem, const BootSetup& boot, StartId id, const Team& team,
               std::atomic<long>& progress)
      : problem_(problem),
        settings_(problem.settings()),
        strategy_(problem.strategy),
        boot_(boot),
        id_(id),
        team_(team),
        progress_(progress),
        random_{settings_.seed, static_cast<std::uint64_t>(id.boot), static_cast<std::uint64_t>(id.start)},
        dynamics_(problem.equations, problem.structure, boot.blank),
        guess_(problem, boot, id.start, random_),
        unknowns_(guess_.unknowns()),
        noise_(implied_sigmas(problem)),
        values_(guess_.values()),
        decay_(problem.structure.layer_sizes, strategy_),
        accuracy_(working_accuracy(problem.equations, settings_.integrator, strategy_)),
        keeper_(settings_.best_models) {}

  Start train() {
    nudge_runs(strategy_.copy_nudge);
    if (settings_.learning == Learning::differential) {
      Objective slopes = on_slopes(dynamics_);
      descend(slopes, nullptr);
      if (!settings_.auto_transition) return outcome(slopes);
      if (!keeper_.kept().empty()) values_ = keeper_.kept()[0].values;
      keeper_ = Keeper(settings_.best_models);
    } else if (const double error = warm_up(); std::isfinite(error)) {
      nudge_runs(std::min(strategy_.copy_nudge, 0.2 * error));  // precise data needs less
    }
    Objective runs = on_runs(dynamics_, accuracy_), reference = on_runs(dynamics_, problem_.final_accuracy());
    runs.weigh(noise_);
    keeper_.rescore(runs);
    descend(runs, &reference);
    Objective as_predicted(dynamics_, unknowns_, problem_.data.runs, boot_.split, problem_.final_accuracy(),
                           &team_);
    keeper_.rescore(as_predicted);
    return outcome(unknowns_.weights() > 0 ? runs : as_predicted);
  }

 private:
  Objective on_slopes(const Dynamics& dynamics) const {
    return {dynamics, unknowns_, problem_.pilot.slopes, boot_.split, &team_};
  }
  Objective on_runs(const Dynamics& dynamics, const Accuracy& accuracy) const {
    return {dynamics,
            unknowns_,
            nudged_ ? nudged_->runs : problem_.data.runs,
            nudged_ ? nudged_->split : boot_.split,
            accuracy,
            &team_};
  }
  LevenbergMarquardt optimiser_for(Objective& objective) {
    LevenbergMarquardt optimiser(objective, unknowns_.weights() == 0, random_);
    optimiser.precisions.head(unknowns_.weights()) = decay_.strengths();
    return optimiser;
  }

  void nudge_runs(double nudge) {
    if (unknowns_.weights() > 0 && unknowns_.size() == unknowns_.shared() &&
        length(boot_.split.train) <= strategy_.runs_with_copies)
      nudged_.emplace(problem_.data.runs, boot_.split, nudge);
  }

  bool competes_unsettled() const {
    const double iterations = static_cast<double>(*settings_.iterations);
    return step_ > 1 || unknowns_.weights() == 0 || iterations < strategy_.iterations_to_compete_late ||
           iteration_ >
               std::min(std::floor(iterations * strategy_.late_share), iterations - settings_.best_models);
  }

  bool update(LevenbergMarquardt& optimiser, WeightDecay& decay) {
    team_.check();
    if (!optimiser.iterate()) return false;
    if (unknowns_.weights() > 0)
      if (const Vector determined = optimiser.determined(); determined.allFinite())
        decay.adapt(optimiser, determined);
    values_ = optimiser.values();
    ++iteration_, ++updates_, ++progress_;
    return true;
  }

  /// The first updates fit the slopes of the samples, and then the runs, both without fading. Returns the
  /// training error.
  double warm_up() {
    const Dynamics unfaded(problem_.equations, without_fading(problem_.equations, problem_.structure),
                           boot_.blank);
    Objective runs = on_runs(unfaded, accuracy_);
    runs.weigh(noise_);
    const long slope_updates = std::min(*settings_.iterations / 4, std::lround(strategy_.slope_updates));
    if (slope_updates > 0 && guess_.learns_from_slopes()) {
      Objective slopes = on_slopes(unfaded);
      LevenbergMarquardt optimiser = optimiser_for(slopes);
      WeightDecay decay = decay_;  // slopes are far noisier than samples
      if (optimiser.restart(values_))
        while (iteration_ < slope_updates && update(optimiser, decay))
          if (competes_unsettled()) keeper_.offer(step_, iteration_, runs.evaluate(values_), values_);
    }
    if (unknowns_.weights() == 0) return kInfinity;

    LevenbergMarquardt optimiser = optimiser_for(runs);
    if (!guess_.restart_where_finite(optimiser, values_)) return kInfinity;
    values_ = optimiser.values();
    const double last =
        std::floor(static_cast<double>(*settings_.iterations) * strategy_.unfaded_share + 1e-9);
    for (Settling settling(strategy_); !settling.over() && iteration_ < last && update(optimiser, decay_);) {
      settling.see(optimiser.evaluation().cost);
      curve_.add(updates_, optimiser.evaluation());
      if (competes_unsettled()) keeper_.offer(step_, iteration_, optimiser.evaluation(), values_);
    }
    damping_ = optimiser.damping();
    return optimiser.evaluation().train_error;
  }

  /// Takes all steps. `reference`, unless null, is what the simulations are checked against.
  void descend(Objective& objective, Objective* reference) {
    LevenbergMarquardt optimiser = optimiser_for(objective);
    bool ready = (damping_ > 0 && optimiser.restart(values_, damping_)) ||
                 guess_.restart_where_finite(optimiser, values_);
    for (; ready; ready = !keeper_.kept().empty() && optimiser.restart(keeper_.kept()[0].values)) {
      stopped_ = take_step(optimiser, reference);
      iteration_ = 0;
      if (++step_ > settings_.steps) break;
    }
    step_ = 1;
  }

  Stopped take_step(LevenbergMarquardt& optimiser, Objective* reference) {
    Stopped stopped = Stopped::iteration_limit;
    Settling settling(strategy_);
    for (long stale = 0; iteration_ < *settings_.iterations && stopped == Stopped::iteration_limit;) {
      const bool moved = update(optimiser, decay_);
      if (moved) {
        curve_.add(updates_, optimiser.evaluation());
        settling.see(optimiser.evaluation().cost);
        if (settling.over() || competes_unsettled())
          stale = keeper_.offer(step_, iteration_, optimiser.evaluation(), values_) ? 0 : stale + 1;
      }
      const bool ended = !moved || (*settings_.patience > 0 && stale >= *settings_.patience);
      const bool due = ended || std::fmod(static_cast<double>(updates_), strategy_.accuracy_interval) == 0;
      if (reference && due && refine_steps(optimiser, *reference, strategy_)) {
        keeper_.rescore(optimiser.objective());
        optimiser.refresh();
        stale = 0;
      } else if (ended) {
        stopped = moved ? Stopped::patience : Stopped::converged;
      }
    }
    if (keeper_.kept().empty()) keeper_.offer(step_, iteration_, optimiser.evaluation(), optimiser.values());
    return stopped;
  }

  Start outcome(Objective& objective) {
    progress_ += problem_.overview.budget - updates_;
    Start start{id_.boot, id_.start,     updates_,
                {},       curve_.points, keeper_.kept().empty() ? Stopped::diverged : stopped_};
    for (const Snapshot& kept : keeper_.kept())
      start.kept.push_back({kept.step, kept.iteration, kept.errors.train_error, kept.errors.valid_error,
                            member_at(kept.values, objective)});
    return start;
  }

  Member member_at(const Vector& values, Objective& objective) {
    Member member = unknowns_.member(values);
    if (member.parameters.empty()) return member;
    const Vector errors = standard_errors(objective, values, optimiser_for(objective).precisions);
    for (int p = 0; p < length(member.parameters); ++p) {
      const Transform& transform = unknowns_.blocks()[p].transform;
      member.parameter_errors[p] =
          errors[unknowns_.position(p)] * (transform.logarithmic ? member.parameters[p] : transform.scale);
    }
    return member;
  }

  const Problem& problem_;
  const Settings& settings_;
  const Strategy& strategy_;
  const BootSetup& boot_;
  StartId id_;
  const Team& team_;
  std::atomic<long>& progress_;
  Random random_;
  Dynamics dynamics_;
  FirstGuess guess_;
  const Unknowns& unknowns_;
  LeastSquares noise_;
  std::optional<NudgedRuns> nudged_;

  // What one phase hands to the next.
  Vector values_;
  WeightDecay decay_;
  double damping_ = 0;
  Accuracy accuracy_;

  Keeper keeper_;
  LearningCurve curve_;
  long step_ = 1, iteration_ = 0, updates_ = 0;
  Stopped stopped_ = Stopped::iteration_limit;
};

}  // namespace

Start train_start(const Problem& problem, const BootSetup& boot, StartId id, const Team& team,
                  std::atomic<long>& progress) {
  return StartTrainer(problem, boot, id, team, progress).train();
}

}  // namespace hybridfit
