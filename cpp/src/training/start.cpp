#include "training/start.hpp"

#include <algorithm>
#include <cmath>

#include "training/first_guess.hpp"
#include "training/keeper.hpp"
#include "training/nudged_runs.hpp"
#include "training/refine_steps.hpp"
#include "training/run_blocks.hpp"
#include "training/settling.hpp"
#include "training/shooting.hpp"
#include "training/uncertainty.hpp"

namespace hybridfit {
namespace {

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
        guess_(problem, boot, id.start, random_, team),
        at_{guess_.unknowns(), guess_.values()},
        priors_(problem, at_.unknowns, Priors::Fit::samples),
        learns_noise_(settings_.noise == NoiseSetting::learned),
        keeps_last_(learns_noise_ && !problem.overview.holds_out_runs),
        keeper_(settings_.best_models, keeps_last_) {}

  Start train() {
    nudge_runs(strategy_.copy_nudge);
    if (settings_.learning == Learning::differential) {
      const Dynamics dynamics = compiled(problem_.structure);
      Objective slopes = on_slopes(dynamics);
      Priors priors(problem_, at_.unknowns, Priors::Fit::slopes);
      descend(slopes, nullptr, priors);
      if (!settings_.auto_transition) return outcome(slopes, priors);
      if (!keeper_.kept().empty()) at_.values = keeper_.kept()[0].values;
      keeper_.clear();
    } else {
      fit_slopes();
    }
    if (!problem_.cuts.empty()) fit_segments();
    warm_up();

    const Dynamics dynamics = compiled(problem_.structure);
    Objective runs = on_runs(dynamics, problem_.working_accuracy());
    Objective reference = on_runs(dynamics, problem_.final_accuracy());
    keeper_.rescore(runs);
    descend(runs, &reference, priors_);
    Objective as_predicted(dynamics, at_.unknowns, problem_.data.runs, boot_.split, problem_.final_accuracy(),
                           &team_);
    keeper_.rescore(as_predicted);
    return outcome(has_weights() ? runs : as_predicted, priors_);
  }

 private:
  bool has_weights() const { return at_.unknowns.weights() > 0; }
  double iterations() const { return static_cast<double>(*settings_.iterations); }
  Dynamics compiled(const Structure& structure) const {
    return {problem_.equations, structure, boot_.blank, at_.unknowns.extras()};
  }
  Structure unfaded() const { return without_fading(problem_.equations, problem_.structure); }
  Objective on_slopes(const Dynamics& dynamics) const {
    return {dynamics, at_.unknowns, problem_.pilot.slopes, boot_.split, &team_};
  }
  Objective on_runs(const Dynamics& dynamics, const Accuracy& accuracy) const {
    return {dynamics,
            at_.unknowns,
            nudged_ ? nudged_->runs : problem_.data.runs,
            nudged_ ? nudged_->split : boot_.split,
            accuracy,
            &team_};
  }

  void nudge_runs(double nudge) {
    nudged_.reset();
    if (has_weights() && problem_.cuts.empty() && length(boot_.split.train) <= strategy_.runs_with_copies)
      nudged_.emplace(problem_.data.runs, boot_.split, nudge);
  }

  /// Goes on from where the last phase ended, or from a tamer guess if that blows up.
  bool resume(LevenbergMarquardt& optimiser, const Priors& priors) {
    if (!((damping_ > 0 || guess_is_spent_) && optimiser.restart(at_.values, damping_)) &&
        (guess_is_spent_ || !guess_.restart_where_finite(optimiser, at_.values)))
      return false;
    at_.values = optimiser.values();
    priors.impose(optimiser);
    return true;
  }

  bool competes_unsettled() const {
    return step_ > 1 || keeps_last_ || !has_weights() ||
           iterations() < strategy_.iterations_to_compete_late ||
           iteration_ > std::min(std::floor(iterations() * strategy_.late_share),
                                 iterations() - settings_.best_models);
  }

  bool advance(LevenbergMarquardt& optimiser, Priors& priors) {
    team_.check();
    if (iteration_ >= *settings_.iterations || !optimiser.iterate()) return false;
    priors.learn(optimiser);
    ++iteration_, ++updates_, ++progress_;
    return true;
  }

  bool update(LevenbergMarquardt& optimiser, Priors& priors) {
    if (!advance(optimiser, priors)) return false;
    at_.values = optimiser.values();
    return true;
  }

  void fit_slopes() {
    const long updates =
        std::min(*settings_.iterations / 4,
                 std::lround(strategy_.slope_updates * (problem_.cuts.empty() ? 1 : strategy_.long_slopes)));
    if (updates == 0 || !guess_.learns_from_slopes()) return;
    const Dynamics dynamics = compiled(unfaded());
    Objective slopes = on_slopes(dynamics);
    Objective runs = on_runs(dynamics, problem_.working_accuracy());
    Priors priors(problem_, at_.unknowns, Priors::Fit::slopes);
    LevenbergMarquardt optimiser(slopes, !has_weights(), random_);
    if (!optimiser.restart(at_.values)) return;
    if (!problem_.cuts.empty()) priors.limit_decay(strategy_.long_decay);
    priors.impose(optimiser);
    while (iteration_ < updates && update(optimiser, priors))
      if (!keeps_last_ && problem_.cuts.empty() && competes_unsettled())
        keeper_.offer(step_, iteration_, runs.evaluate(at_.values), at_.values);
  }

  /// A noisy first sample would put a whole record out of step, so here it is never taken as exact.
  void fit_segments() {
    const Dynamics dynamics = compiled(unfaded());
    Position whole = learns_noise_ ? with_noisy_first_samples(problem_, boot_.split, at_) : at_;
    const std::optional<Shot> shot =
        fit_in_segments(problem_, boot_.split, dynamics, whole, priors_, team_,
                        [&](LevenbergMarquardt& optimiser) { return advance(optimiser, priors_); });
    Objective runs(dynamics, whole.unknowns, problem_.data.runs, boot_.split, problem_.working_accuracy(),
                   &team_);
    // A search may have found parameters that fit better than the segments leave them.
    if (shot &&
        runs.evaluate(shot->values).cost < (has_weights() ? kInfinity : runs.evaluate(whole.values).cost)) {
      at_ = {std::move(whole.unknowns), shot->values};
      damping_ = shot->damping, guess_is_spent_ = true;
      keeper_.clear();
    }
    priors_.follow(at_.unknowns);
  }

  /// The first updates on the runs go without fading, and with all runs alike. Then they may differ.
  void warm_up() {
    const double first = problem_.cuts.empty() ? 0 : static_cast<double>(iteration_);
    const double last = std::floor(std::lerp(first, iterations(), strategy_.unfaded_share) + 1e-9);
    const double updates = std::clamp(last - static_cast<double>(iteration_), 0.0, strategy_.alike_updates);
    if (has_weights() && problem_.cuts.empty())
      priors_.postpone_noise(static_cast<long>(strategy_.plain_share * updates));
    if (learns_noise_ && settle(has_weights() ? static_cast<double>(iteration_) + updates : last)) {
      const Structure structure = unfaded();
      if (auto differing = let_runs_differ(problem_, boot_, structure, at_, priors_.decay(), gain_,
                                           *priors_.learned_noise(), team_)) {
        at_ = std::move(*differing);
        priors_.follow(at_.unknowns);
        guess_is_spent_ = true;
        keeper_.clear();
      }
    }
    if (has_weights() && (learns_noise_ || settings_.learning == Learning::sensitivity)) settle(last);
  }

  /// False if no simulation is finite.
  bool settle(double last) {
    const Dynamics dynamics = compiled(unfaded());
    double error = 0;
    {  // the objective must end before its runs are replaced
      Objective runs = on_runs(dynamics, problem_.working_accuracy());
      LevenbergMarquardt optimiser(runs, !has_weights(), random_);
      if (!resume(optimiser, priors_)) return false;
      for (Settling settling(strategy_.settled_gain, strategy_.settled_updates);
           (!settling.over() || priors_.noise_is_young()) && iteration_ < last &&
           update(optimiser, priors_);) {
        settling.see(optimiser);
        curve_.add(updates_, optimiser.evaluation());
        if (competes_unsettled()) keeper_.offer(step_, iteration_, optimiser.evaluation(), at_.values);
      }
      damping_ = optimiser.damping(), gain_ = optimiser.gain();
      error = optimiser.evaluation().train_error;
    }
    if (nudged_) nudge_runs(std::min(strategy_.copy_nudge, 0.2 * error));  // precise data needs less
    return true;
  }

  /// Takes all steps. `reference`, unless null, is what the simulations are checked against.
  void descend(Objective& objective, Objective* reference, Priors& priors) {
    LevenbergMarquardt optimiser(objective, !has_weights(), random_);
    for (bool ready = resume(optimiser, priors); ready;) {
      stopped_ = take_step(optimiser, reference, priors);
      if (keeps_last_ && priors.learned_noise()) loss_ = priors.loss(optimiser);
      iteration_ = 0;
      ready = ++step_ <= settings_.steps && !keeper_.kept().empty() &&
              optimiser.restart(keeper_.kept()[0].values);
    }
    step_ = 1;
  }

  /// While the weights of the samples shift, or parameters that hardly matter drift, some step always gains a
  /// little.
  double negligible_gain(LevenbergMarquardt& optimiser, const Priors& priors) const {
    const std::optional<LearnedNoise>& noise = priors.learned_noise();
    if (has_weights()) return noise ? strategy_.negligible_gain * noise->unit() : 0;
    return strategy_.negligible_mechanistic_gain *
           (noise ? noise->unit() : optimiser.evaluation().cost / optimiser.objective().samples());
  }

  Stopped take_step(LevenbergMarquardt& optimiser, Objective* reference, Priors& priors) {
    Stopped stopped = Stopped::iteration_limit;
    Settling settling(strategy_.settled_gain, strategy_.settled_updates);
    for (long stale = 0, idle = 0;
         iteration_ < *settings_.iterations && stopped == Stopped::iteration_limit;) {
      const bool moved = update(optimiser, priors);
      if (moved) {
        curve_.add(updates_, optimiser.evaluation());
        settling.see(optimiser);
        if (settling.over() || competes_unsettled())
          stale = keeper_.offer(step_, iteration_, optimiser.evaluation(), at_.values) ? 0 : stale + 1;
        idle = optimiser.gain() < negligible_gain(optimiser, priors) ? idle + 1 : 0;
      }
      const bool converged = !moved || idle >= strategy_.settled_updates;
      const bool ended = converged || (*settings_.patience > 0 && stale >= *settings_.patience);
      const bool due = ended || std::fmod(static_cast<double>(updates_), strategy_.accuracy_interval) == 0;
      if (reference && due && refine_steps(optimiser, *reference, strategy_)) {
        keeper_.rescore(optimiser.objective());
        optimiser.refresh();
        stale = idle = 0;
      } else if (ended) {
        stopped = converged ? Stopped::converged : Stopped::patience;
      }
    }
    if (keeper_.kept().empty() || keeps_last_)
      keeper_.offer(step_, iteration_, optimiser.evaluation(), optimiser.values());
    return stopped;
  }

  Start outcome(Objective& objective, const Priors& priors) {
    progress_ += problem_.overview.budget - updates_;
    Start start{id_.boot, id_.start,     updates_,
                {},       curve_.points, keeper_.kept().empty() ? Stopped::diverged : stopped_};
    if (!problem_.overview.holds_out_runs) start.loss = loss_;
    for (const Snapshot& kept : keeper_.kept())
      start.kept.push_back({kept.step, kept.iteration, kept.errors.train_error, kept.errors.valid_error,
                            described_member(problem_, objective, kept.values, priors)});
    return start;
  }

  const Problem& problem_;
  const Settings& settings_;
  const Strategy& strategy_;
  const BootSetup& boot_;
  StartId id_;
  const Team& team_;
  std::atomic<long>& progress_;
  Random random_;
  FirstGuess guess_;

  // What one phase hands to the next.
  Position at_;
  Priors priors_;
  std::optional<NudgedRuns> nudged_;
  double damping_ = 0, gain_ = 0;
  bool guess_is_spent_ = false;  ///< once the unknowns are no longer those of the first guess

  const bool learns_noise_, keeps_last_;
  Keeper keeper_;
  LearningCurve curve_;
  long step_ = 1, iteration_ = 0, updates_ = 0;
  Stopped stopped_ = Stopped::iteration_limit;
  std::optional<double> loss_;
};

}  // namespace

Start train_start(const Problem& problem, const BootSetup& boot, StartId id, const Team& team,
                  std::atomic<long>& progress) {
  return StartTrainer(problem, boot, id, team, progress).train();
}

}  // namespace hybridfit
