#include "training/start.hpp"

#include <algorithm>
#include <cmath>

#include "training/first_guess.hpp"
#include "training/keeper.hpp"
#include "training/refine_steps.hpp"

namespace hybridfit {
namespace {

/// How often, in iterations, the working steps are checked against the final ones.
constexpr long kAccuracyCheck = 24;
constexpr double kFirstDecay = 0.02;
/// The most by which a twin's start differs, as a share of each state.
constexpr double kNudge = 0.01;

/// Tells when the cost has stopped falling fast.
class Settling {
 public:
  void see(double cost) {
    if (!over()) slow_ = cost > 0.995 * last_ ? slow_ + 1 : 0;
    last_ = cost;
  }
  bool over() const { return slow_ >= 3; }

 private:
  double last_ = kInfinity;
  int slow_ = 0;
};

class StartTrainer {
 public:
  StartTrainer(const Problem& problem, const BootSetup& boot, StartId id, const Team& team,
               std::atomic<long>& progress)
      : problem_(problem),
        settings_(problem.settings()),
        boot_(boot),
        id_(id),
        team_(team),
        progress_(progress),
        random_{settings_.seed, static_cast<std::uint64_t>(id.boot), static_cast<std::uint64_t>(id.start)},
        dynamics_(problem.equations, problem.structure, boot.blank),
        guess_(problem, boot, id.start, random_),
        unknowns_(guess_.unknowns()),
        values_(guess_.values()),
        decay_(problem.structure.layer_sizes, unknowns_.size(), kFirstDecay),
        accuracy_(working_accuracy(problem.equations, settings_.integrator)),
        keeper_(settings_.best_models) {
    accuracy_.nudge = kNudge;
  }

  Start train() {
    if (settings_.learning == Learning::differential) {
      Objective slopes = on_slopes(dynamics_);
      descend(slopes, nullptr);
      if (!settings_.auto_transition) return outcome(slopes);
      if (!keeper_.kept().empty()) values_ = keeper_.kept()[0].values;
      keeper_ = Keeper(settings_.best_models);
    } else {
      warm_up();
    }
    Objective runs = on_runs(dynamics_, accuracy_);
    Objective reference = on_runs(dynamics_, problem_.final_accuracy());
    keeper_.rescore(runs);
    descend(runs, &reference);
    Objective as_predicted(dynamics_, unknowns_, problem_.data.runs, boot_.split, problem_.final_accuracy(),
                           &team_);
    keeper_.rescore(as_predicted);
    return outcome(unknowns_.weights > 0 ? runs : as_predicted);
  }

 private:
  Objective on_slopes(const Dynamics& dynamics) const {
    return {dynamics, unknowns_, problem_.pilot.comparisons, boot_.split, &team_};
  }
  Objective on_runs(const Dynamics& dynamics, const Accuracy& accuracy) const {
    const TrainingData& data = problem_.data;
    return {dynamics,
            unknowns_,
            data.runs,
            with_twins(),
            accuracy,
            &team_,
            working_sigmas(problem_.equations, data)};
  }
  LevenbergMarquardt optimiser_for(Objective& objective) {
    return {objective, decay_, unknowns_.weights == 0, random_};
  }

  /// A network can fit a few runs by balancing them on a knife's edge, from which any other run falls off.
  /// Twins with slightly different starts rule such dynamics out.
  Split with_twins() const {
    Split split = boot_.split;
    const int runs = length(split.train);
    if (unknowns_.weights > 0 && unknowns_.size() == unknowns_.shared() && runs <= 4)
      split.twins = runs <= 2 ? 6 : 4;
    return split;
  }

  /// With few validation runs, a network that has hardly begun to fit often wins by luck. So in a long first
  /// step, models compete only once the training error has settled, or near the end.
  bool competes_unsettled() const {
    const long iterations = *settings_.iterations;
    return step_ > 1 || unknowns_.weights == 0 || iterations < 30 ||
           iteration_ > std::min(iterations * 4 / 5, iterations - settings_.best_models);
  }

  bool update(LevenbergMarquardt& optimiser) {
    team_.check();
    if (!optimiser.iterate()) return false;
    values_ = optimiser.values();
    ++iteration_, ++updates_, ++progress_;
    return true;
  }

  /// The first updates fit the slopes of the samples, which need no integration and have few false minima,
  /// and then the runs. Both go without fading, which would hide a wrong rate from the fit wherever a state
  /// is empty.
  void warm_up() {
    const Dynamics unfaded(problem_.equations, without_fading(problem_.equations, problem_.structure),
                           boot_.blank);
    Objective runs = on_runs(unfaded, accuracy_);
    if (const long last = std::min(*settings_.iterations / 4, 10L); last > 0 && guess_.learns_from_slopes()) {
      Objective slopes = on_slopes(unfaded);
      LevenbergMarquardt optimiser = optimiser_for(slopes);
      if (optimiser.restart(values_))
        while (iteration_ < last && update(optimiser))
          if (competes_unsettled())
            keeper_.offer(step_, iteration_, runs.errors(runs.evaluate(values_)), values_);
    }
    if (unknowns_.weights == 0) return;

    LevenbergMarquardt optimiser = optimiser_for(runs);
    if (!guess_.restart_where_finite(optimiser, values_)) return;
    values_ = optimiser.values();
    for (Settling settling;
         !settling.over() && iteration_ < *settings_.iterations * 3 / 5 && update(optimiser);) {
      settling.see(optimiser.costs().train);
      curve_.add(updates_, runs.errors(optimiser.costs()));
      if (competes_unsettled()) keeper_.offer(step_, iteration_, runs.errors(optimiser.costs()), values_);
    }
    decay_ = optimiser.decay();
    damping_ = optimiser.damping();
    accuracy_.nudge =
        std::min(kNudge, 0.2 * runs.errors(optimiser.costs()).train);  // precise data needs less
  }

  /// Takes all steps. `reference`, unless null, is what the simulations are checked against.
  void descend(Objective& objective, Objective* reference) {
    LevenbergMarquardt optimiser = optimiser_for(objective);
    bool ready = (damping_ > 0 && optimiser.restart(values_, damping_)) ||
                 guess_.restart_where_finite(optimiser, values_);
    for (; ready; ready = !keeper_.kept().empty() && optimiser.restart(keeper_.kept()[0].values)) {
      take_step(objective, reference, optimiser);
      iteration_ = 0;
      if (++step_ > settings_.steps) break;
    }
    step_ = 1;
    decay_ = optimiser.decay();
  }

  void take_step(Objective& objective, Objective* reference, LevenbergMarquardt& optimiser) {
    Settling settling;
    for (long stale = 0; iteration_ < *settings_.iterations;) {
      const bool moved = update(optimiser);
      if (moved) {
        const Costs errors = objective.errors(optimiser.costs());
        curve_.add(updates_, errors);
        settling.see(optimiser.costs().train);
        if (settling.over() || competes_unsettled())
          stale = keeper_.offer(step_, iteration_, errors, values_) ? 0 : stale + 1;
      }
      const bool ended = !moved || (*settings_.patience > 0 && stale >= *settings_.patience);
      if (reference && (ended || updates_ % kAccuracyCheck == 0) &&
          refine_steps(objective, *reference, optimiser)) {
        keeper_.rescore(objective);
        optimiser.refresh();
        stale = 0;
      } else if (ended) {
        break;
      }
    }
    if (keeper_.kept().empty())
      keeper_.offer(step_, iteration_, objective.errors(optimiser.costs()), optimiser.values());
  }

  Start outcome(Objective& objective) {
    progress_ += problem_.overview.budget - updates_;
    Start start{id_.boot, id_.start, updates_, {}, curve_.points};
    for (const Snapshot& kept : keeper_.kept())
      start.kept.push_back({kept.step, kept.iteration, kept.errors.train, kept.errors.valid,
                            member_at(kept.values, objective)});
    return start;
  }

  Member member_at(const Vector& values, Objective& objective) const {
    Point point;
    unknowns_.decode(values, point);
    Member member = boot_.blank;
    member.weights.assign(values.data(), values.data() + unknowns_.weights);
    member.parameters = point.coefficients.parameters;
    member.starts = point.mean_starts;
    if (member.parameters.empty()) return member;
    const Vector errors = standard_errors(objective, values, decay_);
    for (int p = 0; p < length(member.parameters); ++p)
      member.parameter_errors.push_back(errors[unknowns_.weights + p] * point.parameter_slopes[p]);
    return member;
  }

  const Problem& problem_;
  const Settings& settings_;
  const BootSetup& boot_;
  StartId id_;
  const Team& team_;
  std::atomic<long>& progress_;
  Random random_;
  Dynamics dynamics_;
  FirstGuess guess_;
  const Unknowns& unknowns_;

  // What one phase hands to the next.
  Vector values_;
  WeightDecay decay_;
  double damping_ = 0;
  Accuracy accuracy_;

  Keeper keeper_;
  LearningCurve curve_;
  long step_ = 1, iteration_ = 0, updates_ = 0;
};

}  // namespace

Start train_start(const Problem& problem, const BootSetup& boot, StartId id, const Team& team,
                  std::atomic<long>& progress) {
  return StartTrainer(problem, boot, id, team, progress).train();
}

}  // namespace hybridfit
