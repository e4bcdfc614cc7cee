#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hybridfit/model.hpp"
#include "hybridfit/settings.hpp"
#include "hybridfit/simulate.hpp"

namespace hybridfit {

/// Something that was chosen for the user.
struct Decision {
  std::string topic;    ///< such as "setting", "output", "held at 0" or "member"
  std::string subject;  ///< the setting, state, input or boot that it is about
  std::string text;     ///< a sentence for the user
};

struct RunOverview {
  std::string name;
  bool test = false;
  double start = 0, end = 0;
  long rows = 0;
  long skipped_rows = 0;                ///< before the start
  std::map<std::string, long> samples;  ///< by output: those that give a residual
  std::map<std::string, long> events;
};

struct Boot {
  std::vector<std::string> train, valid;
};

/// What was understood, before any training.
struct Overview {
  Settings settings;  ///< with every choice made
  std::vector<RunOverview> runs;
  std::vector<std::string> outputs;
  std::vector<double> spreads;  ///< the standard deviation of each output's samples, test runs aside
  std::vector<Boot> boots;
  long unknowns = 0;  ///< weights, parameters and fitted starting values
  long samples = 0;   ///< in all runs but the test runs
  long budget = 0;    ///< the most iterations of one start
  /// False if every boot validates on runs that it also trains on. `valid_error` is then a training error.
  bool holds_out_runs = false;
  bool holds_out_stretches =
      false;  ///< whether it is stretches of the runs that are held out, as there are few and long ones
  std::vector<Decision> decisions;
  std::vector<std::string> warnings;
};

/// Checks a study and its runs as training would. Unlike a Trainer, it accepts one with nothing to fit.
Overview check(const Process& process, const std::vector<Run>& runs, const Settings& settings,
               Plugins plugins);

/// An error is the root mean square of the residuals divided by sigma.
struct KeptModel {
  long step = 1, iteration = 0;
  double train_error = 0, valid_error = 0;
  Member member;
};

struct CurvePoint {
  long iteration = 0;  ///< counted over all steps and phases
  double train_error = 0, valid_error = 0;
};

/// Boots and starts count from 1.
struct StartId {
  long boot = 1, start = 1;
};

/// Why a start ended.
enum class Stopped {
  converged,  ///< no update lowers the cost any more
  patience,   ///< the validation error has stopped improving
  iteration_limit,
  diverged,  ///< it found no finite simulation, and kept no model
  unknown,   ///< it was stored by a version that did not say
};

/// The outcome of one random start. It depends only on the seed, the boot and the start's number.
struct Start {
  long boot = 1, start = 1;
  long iterations = 0;            ///< weight updates made
  std::vector<KeptModel> kept;    ///< best validation error first; empty if the start failed
  std::vector<CurvePoint> curve;  ///< thinned to a fixed length
  Stopped stopped = Stopped::unknown;
  /// With learned noise and no run held out: minus the log-likelihood of its first kept model, which is its
  /// last. It then ranks the starts, as the least error would favour one that follows an outlier.
  std::optional<double> loss{};
};

/// Which starts give the default ensemble its members: their first kept models.
struct Selection {
  std::vector<std::size_t> starts;  ///< indices, in the order of the boots
  std::vector<Decision> decisions;
  std::vector<std::string> warnings;
};

/// Takes the best start of each boot, but for boots that diverged or got stuck far above the others.
Selection select_members(const std::vector<Start>& starts);

/// A trained model, and all that the user should know about it.
struct Outcome {
  Model model;
  Selection selection;
  Assessment assessment;
  std::vector<Decision> decisions;    ///< those of the overview and the selection too
  std::vector<std::string> warnings;  ///< likewise
  /// Without a network: how many starts found the best fit.
  std::optional<long> starts_at_best{};
  std::vector<Start> starts{};  ///< those that `fit` ran, to which the selection refers
};

class Problem;

class Trainer {
 public:
  /// Checks everything and prepares the runs.
  Trainer(const Process& process, const std::vector<Run>& runs, const Settings& settings, Plugins plugins);

  const Overview& overview() const;

  /// Runs every start and assembles them. 0 threads means all.
  Outcome fit(int threads = 0) const;
  Model train(int threads = 0) const { return fit(threads).model; }

  /// Runs some starts. Both callbacks run on the caller's thread; if one throws, the workers stop, starts
  /// that had finished are still delivered, and the exception passes on.
  void run(const std::vector<StartId>& starts, int threads, const std::function<void(Start)>& finished,
           const Progress& progress = {}) const;

  /// The default ensemble of these starts, with its bands, domain and uncertainties. Throws TrainingError if
  /// all diverged.
  Outcome assemble(const std::vector<Start>& starts, int threads = 0) const;

  const Problem& problem() const { return *problem_; }

 private:
  std::shared_ptr<const Problem> problem_;
};

}  // namespace hybridfit
