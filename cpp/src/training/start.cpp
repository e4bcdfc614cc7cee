#include "training/start.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "fitting/levenberg_marquardt.hpp"
#include "support/knob.hpp"
#include "training/keeper.hpp"

namespace hybridfit {
namespace {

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
        unknowns_(problem.unknowns(boot.split)),
        decay_(problem.structure.layer_sizes, knob("ALPHA0", 0.1)),
        keeper_(settings_.best_models) {}

  Start train() {
    Vector values = draw();
    std::optional<Objective> objective;
    const bool differential = settings_.learning == Learning::differential;
    if (!differential && !problem_.pilot.comparisons.empty() && knob("WARM", 10) > 0) {
      LevenbergMarquardt optimiser(objective.emplace(dynamics_, unknowns_, problem_.pilot.comparisons, boot_.split, &team_), WeightDecay(problem_.structure.layer_sizes, knob("WALPHA", 0.1)), unknowns_.weights == 0, random_);
      if (optimiser.restart(values)) {
        for (int k = 0; k < knob("WARM", 10) && optimiser.iterate(); ++k) {}
        values = optimiser.values();
 if (knob("CARRY", 0)) decay_ = optimiser.decay();
 }
 }
 if (differential) {
      descend(objective.emplace(dynamics_, unknowns_, problem_.pilot.comparisons, boot_.split, &team_),
              values);
      if (!keeper_.kept().empty()) values = keeper_.kept()[0].values;
    }
    if (!differential || settings_.auto_transition) {
      keeper_ = Keeper(settings_.best_models);
      const auto& runs = problem_.evidence.runs;
      reference_.emplace(dynamics_, unknowns_, runs, boot_.split, problem_.final_accuracy(), &team_);
      descend(objective.emplace(dynamics_, unknowns_, runs, boot_.split,
                                working_accuracy(problem_.equations, settings_.integrator), &team_),
              values);
      reference_->accuracy = problem_.final_accuracy();
      keeper_.rescore(*reference_);
    }
    progress_ += problem_.overview.budget - iterations_;

    Start start{id_.boot, id_.start, iterations_, {}, curve_.points};
    for (const Snapshot& kept : keeper_.kept())
      start.kept.push_back({kept.step, kept.iteration, kept.errors.train, kept.errors.valid,
                            member_at(kept.values, *objective)});
    return start;
  }

 private:
  /// The first start takes the parameters as the user gave them; the others scatter them.
  Vector draw() {
    Vector values = first_values(problem_.equations, problem_.evidence, unknowns_, boot_.split);
    boot_.draw_weights(random_, values);
    for (int i = unknowns_.weights; i < unknowns_.shared() && id_.start > 1; ++i)
      values[i] = unknowns_.transform(i).logarithmic || values[i] == 0
                      ? random_.normal()
                      : values[i] * std::exp(random_.normal());
    return values;
  }

  /// A first guess may blow up. Smaller rates and parameters mostly do not, and failing those, others may
  /// not.
  bool find_footing(LevenbergMarquardt& optimiser, const Vector& guess) {
    for (int attempt = 0; attempt < 24; ++attempt) {
      Vector values = guess;
      if (attempt > 0) {
        const double shrink = std::pow(0.5, (attempt + 1) / 2);
        boot_.draw_weights(random_, values);
        for (int j = 0, rates = length(boot_.output_biases); j < rates && attempt % 2; ++j)
          values[unknowns_.weights - rates + j] -=
              (1 - shrink) * boot_.blank.rate_offsets[j] / boot_.blank.rate_scales[j];
        for (int i = unknowns_.weights; i < unknowns_.shared(); ++i) {
          const double factor = attempt % 2 ? shrink : std::exp(2 * random_.normal());
          values[i] = unknowns_.transform(i).logarithmic ? values[i] + std::log(factor) : values[i] * factor;
        }
      }
      if (optimiser.restart(values)) return true;
    }
    return false;
  }

  void descend(Objective& objective, const Vector& guess) {
    LevenbergMarquardt optimiser(objective, decay_, unknowns_.weights == 0, random_);
    if (!find_footing(optimiser, guess)) return;
    for (int k = 0, slow = 0; k < knob("BURN", 40) && slow < knob("SLOWN", 3); ++k) {
      const double before = optimiser.costs().train;
      if (!optimiser.iterate()) break;
      slow = optimiser.costs().train > knob("SLOW", 0.995) * before ? slow + 1 : 0;
    }
const Vector first = optimiser.values();
    curve_.add(objective.errors(optimiser.costs()));
    for (long step = 1; step <= settings_.steps; ++step) {
      if (step > 1 && (keeper_.kept().empty() || !optimiser.restart(keeper_.kept()[0].values))) break;
      for (long iteration = 1, stale = 0; iteration <= *settings_.iterations;) {
        team_.check();
        const bool moved = optimiser.iterate();
        if (moved) {
          const Costs errors = objective.errors(optimiser.costs());
          if (knob("DEBUG", 0))
            std::printf("%ld %ld %.4f %.4f a=%.3g %.3g tol=%g\n", id_.boot, iteration, errors.train,
                        errors.valid, 0.0, 0.0,
                        objective.accuracy.stepping.tolerance);
          stale = keeper_.offer(step, iteration++, errors, optimiser.values()) ? 0 : stale + 1;
          curve_.add(errors);
          ++iterations_, ++progress_;
        }
        const bool ended = !moved || (*settings_.patience > 0 && stale >= *settings_.patience);
        if ((ended || iterations_ % static_cast<int>(knob("CHECK", 16)) == 0) && reference_ &&
            sharpen(objective, optimiser)) {
          stale = 0;
        } else if (ended) {
          break;
        }
      }
    }
    if (keeper_.kept().empty()) keeper_.offer(1, 0, objective.errors(objective.evaluate(first)), first);
    decay_ = optimiser.decay();
  }

  /// Iterations take the longest steps that will do, whatever dt is. This compares them with the final
  /// accuracy, and shortens them until they agree. True if it had to.
  bool sharpen(Objective& objective, LevenbergMarquardt& optimiser) {
    Accuracy& accuracy = objective.accuracy;
    double last_gap = kInfinity;
    for (bool changed = false;; changed = true) {
      if (accuracy.stepping.tolerance < 1e-9 || !optimiser.refresh()) return false;
      reference_->accuracy.stepping.tolerance =
          std::min(kPredictionTolerance, accuracy.stepping.tolerance / 30);
      const bool finite = std::isfinite(reference_->evaluate(optimiser.values()).train);
      const Eigen::ArrayXd gaps = (objective.residuals() - reference_->residuals()).abs();
      const double gap = finite ? gaps.isFinite().select(gaps, 0).maxCoeff() : kInfinity;
      if (knob("DEBUG", 0)) std::printf("gap %g\n", gap);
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
  Unknowns unknowns_;
  WeightDecay decay_;
  std::optional<Objective> reference_;
  Keeper keeper_;
  LearningCurve curve_;
  long iterations_ = 0;
};

}  // namespace

Start train_start(const Problem& problem, const BootSetup& boot, StartId id, const Team& team,
                  std::atomic<long>& progress) {
  return StartTrainer(problem, boot, id, team, progress).train();
}

}  // namespace hybridfit
