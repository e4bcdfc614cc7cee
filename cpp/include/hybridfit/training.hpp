#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hybridfit/model.hpp"

namespace hybridfit {

enum class Learning { sensitivity, differential };
enum class ErrorEvaluation { original, interpolated };
/// `automatic` takes RK4 steps, and L-stable implicit ones wherever a run is stiff.
enum class Integrator { automatic, rk4, implicit };

/// The [training] table. What is left unset is chosen from the size of the problem.
struct Settings {
  Learning learning = Learning::sensitivity;
  bool auto_transition = false;
  ErrorEvaluation error_evaluation = ErrorEvaluation::original;
  Integrator integrator = Integrator::automatic;
  std::optional<double> dt;  ///< the longest step
  std::optional<long> boots;
  std::optional<double> ratio;
  std::optional<long> starts;
  long steps = 1;
  std::optional<long> iterations;
  std::optional<long> patience;
  long best_models = 1;
  std::uint64_t seed = 0;
  std::optional<double> threshold;  ///< the least membership inside the domain; unset, it is calibrated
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
  std::vector<std::string> warnings;
};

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

/// The outcome of one random start. It depends only on the seed, the boot and the start's number.
struct Start {
  long boot = 1, start = 1;
  long iterations = 0;            ///< weight updates made
  std::vector<KeptModel> kept;    ///< best validation error first; empty if the start failed
  std::vector<CurvePoint> curve;  ///< thinned to a fixed length
};

class Problem;

class Trainer {
 public:
  /// Checks everything and prepares the runs.
  Trainer(const Process& process, const std::vector<Run>& runs, const Settings& settings, Plugins plugins);

  const Overview& overview() const;

  /// Runs every start and assembles the best validation model of each boot. 0 threads means all.
  Model train(int threads = 0) const;

  /// Runs some starts. Both callbacks run on the caller's thread; if one throws, the workers stop, starts
  /// that had finished are still delivered, and the exception passes on.
  void run(const std::vector<StartId>& starts, int threads, const std::function<void(Start)>& finished,
           const Progress& progress = {}) const;

  /// An ensemble with its bands, domain and uncertainties. What the user should know is added to `warnings`.
  Model assemble(std::vector<Member> members, std::vector<std::string>& warnings) const;

  const Problem& problem() const { return *problem_; }

 private:
  std::shared_ptr<const Problem> problem_;
};

/// The starts whose first kept models make the default ensemble, as indices in the order of the boots: the
/// one with the best validation error of each boot. A boot that failed, or that got stuck at a training error
/// above 0.1 and three times that of the others, has none.
std::vector<std::size_t> best_of_each_boot(const std::vector<Start>& starts);

/// Integrates a process with no network, its parameters at their starts. With `dt` it takes just that step.
Prediction simulate(const Process& process, const std::vector<Run>& runs, const Settings& settings,
                    const Plugins& plugins, const Progress& progress = {});

/// The number of CPUs that this process may use.
int usable_threads();

}  // namespace hybridfit
