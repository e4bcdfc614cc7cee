#include "training/start.hpp"

#include <algorithm>
#include <cmath>

#include "training/first_guess.hpp"
#include "training/keeper.hpp"

namespace hybridfit {
namespace {

/// How often, in iterations, the working steps are checked against the final ones.
constexpr long kAccuracyCheck = 24;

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
        decay_(problem.structure.layer_sizes, unknowns_.size(), 0.02),
        keeper_(settings_.best_models),
        accuracy_(working_accuracy(problem.equations, settings_.integrator)) {
    accuracy_.nudge = 0.01;
  }

  Start train() {
    Vector values = guess_.values();
    std::optional<Objective> objective;

    const bool differential = settings_.learning == Learning::differential;
    if (differential) {
      descend(objective.emplace(dynamics_, unknowns_, problem_.pilot.comparisons, boot_.split, &team_),
              values, 1);
      if (!keeper_.kept().empty()) values = keeper_.kept()[0].values;
    } else if (spare_iterations() > 0) {
      warm_up(values);
    }
    if (!differential || settings_.auto_transition) {
      const std::vector<Experiment>& runs = problem_.evidence.runs;
      keeper_ = Keeper(settings_.best_models);
      reference_.emplace(dynamics_, unknowns_, runs, with_twins(), problem_.final_accuracy(), &team_);
      objective.emplace(dynamics_, unknowns_, runs, with_twins(), accuracy_, &team_);
      descend(*objective, values, differential ? 1 : updates_ + 1);
      keeper_.rescore(
          objective.emplace(dynamics_, unknowns_, runs, boot_.split, problem_.final_accuracy(), &team_));
    }
    progress_ += problem_.overview.budget - updates_;

    Start start{id_.boot, id_.start, updates_, {}, curve_.points};
    for (const Snapshot& kept : keeper_.kept())
      start.kept.push_back({kept.step, kept.iteration, kept.errors.train, kept.errors.valid,
                            member_at(kept.values, *objective)});
    return start;
  }

 private:
  /// Those of the first step that are not needed to fill the list of best models. A short step has none.
  long spare_iterations() const {
    return *settings_.iterations < 30 ? 0 : std::max(*settings_.iterations - settings_.best_models, 0L);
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

  bool update(LevenbergMarquardt& optimiser) {
    team_.check();
    if (!optimiser.iterate()) return false;
    ++updates_, ++progress_;
    return true;
  }

  /// The first updates fit the slopes of the samples, which need no integration and have few false minima,
  /// and then the runs. Both go without fading, which would hide a wrong rate from the fit wherever a state
  /// is empty.
  void warm_up(Vector& values) {
    const Dynamics unfaded(problem_.equations, without_fading(problem_.equations, problem_.structure),
                           boot_.blank);
    if (guess_.learns_from_slopes()) {
      Objective slopes(unfaded, unknowns_, problem_.pilot.comparisons, boot_.split, &team_);
      LevenbergMarquardt optimiser(slopes, decay_, unknowns_.weights == 0, random_);
      if (optimiser.restart(values))
        while (updates_ < std::min(spare_iterations() / 4, 10L) && update(optimiser))
          values = optimiser.values();
    }
    if (unknowns_.weights == 0) return;

    Objective runs(unfaded, unknowns_, problem_.evidence.runs, with_twins(), accuracy_, &team_);
    LevenbergMarquardt optimiser(runs, decay_, false, random_);
    if (!guess_.find_footing(optimiser, values)) return;
    for (Settling settling; !settling.over() && updates_ < spare_iterations() * 3 / 5 && update(optimiser);) {
      settling.see(optimiser.costs().train);
      curve_.add(updates_, runs.errors(optimiser.costs()));
    }
    values = optimiser.values();
    decay_ = optimiser.decay();
    damping_ = optimiser.damping();
    accuracy_.nudge =
        std::min(accuracy_.nudge, 0.2 * runs.errors(optimiser.costs()).train);  // precise data needs less
  }

  void descend(Objective& objective, const Vector& from, long first_iteration) {
    LevenbergMarquardt optimiser(objective, decay_, unknowns_.weights == 0, random_);
    if (!(damping_ > 0 && optimiser.restart(from, damping_)) && !guess_.find_footing(optimiser, from)) return;
    take_step(objective, optimiser, 1, first_iteration);
    for (long step = 2;
         step <= settings_.steps && !keeper_.kept().empty() && optimiser.restart(keeper_.kept()[0].values);
         ++step)
      take_step(objective, optimiser, step, 1);
    decay_ = optimiser.decay();
  }

  /// With few validation runs, a model that has hardly begun to fit often wins by luck. So in the first step,
  /// models compete only once the training error has stopped falling fast.
  void take_step(Objective& objective, LevenbergMarquardt& optimiser, long step, long iteration) {
    const long last_unsettled = step == 1 && unknowns_.weights > 0 ? spare_iterations() * 4 / 5 : 0;
    Settling settling;
    for (long stale = 0; iteration <= *settings_.iterations;) {
      const bool moved = update(optimiser);
      if (moved) {
        const Costs errors = objective.errors(optimiser.costs());
        settling.see(optimiser.costs().train);
        if (settling.over() || iteration > last_unsettled)
          stale = keeper_.offer(step, iteration, errors, optimiser.values()) ? 0 : stale + 1;
        curve_.add(updates_, errors);
        ++iteration;
      }
      const bool ended = !moved || (*settings_.patience > 0 && stale >= *settings_.patience);
      if (reference_ && (ended || updates_ % kAccuracyCheck == 0) && sharpen(objective, optimiser)) {
        stale = 0;
      } else if (ended) {
        break;
      }
    }
    if (keeper_.kept().empty())
      keeper_.offer(step, iteration - 1, objective.errors(optimiser.costs()), optimiser.values());
  }

  /// Iterations take the longest steps that will do, whatever dt is. This compares them with the final
  /// accuracy, and shortens them until they agree. True if it had to.
  bool sharpen(Objective& objective, LevenbergMarquardt& optimiser) {
    Accuracy& accuracy = objective.accuracy;
    double last_gap = kInfinity;
    for (bool changed = false;; changed = true) {
      if (accuracy.stepping.tolerance < 1e-9 || !optimiser.refresh()) return false;
      reference_->accuracy.nudge = accuracy.nudge;
      reference_->accuracy.stepping.tolerance =
          std::min(kPredictionTolerance, accuracy.stepping.tolerance / 30);
      const bool finite = std::isfinite(reference_->evaluate(optimiser.values()).train);
      const Eigen::ArrayXd gaps = (objective.residuals() - reference_->residuals()).abs();
      const double gap = finite ? gaps.isFinite().select(gaps, 0).maxCoeff() : kInfinity;
      // Under 1 % of sigma, and well under the misfit, so that exact data gives exact parameters.
      if (gap <= std::min(0.01, 0.3 * objective.errors(optimiser.costs()).train) || (!finite && changed)) {
        if (changed) keeper_.rescore(objective), optimiser.refresh();
        return changed;
      }
      if (gap > last_gap / 2 &&
          !accuracy.all_rows) {  // shorter steps did not help, so something was stepped over
        accuracy.all_rows = true;
        accuracy.stepping.longest_step = reference_->accuracy.stepping.longest_step;
      } else {
        accuracy.stepping.tolerance /= 5;
      }
      last_gap = gap;
    }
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
  WeightDecay decay_;
  std::optional<Objective> reference_;
  Keeper keeper_;
  Accuracy accuracy_;
  LearningCurve curve_;
  long updates_ = 0;
  double damping_ = 0;  ///< where the warm-up left it
};

}  // namespace

Start train_start(const Problem& problem, const BootSetup& boot, StartId id, const Team& team,
                  std::atomic<long>& progress) {
  return StartTrainer(problem, boot, id, team, progress).train();
}

}  // namespace hybridfit
