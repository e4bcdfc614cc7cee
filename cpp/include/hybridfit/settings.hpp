#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace hybridfit {

enum class Learning { sensitivity, differential };
enum class ErrorEvaluation { original, interpolated };
/// `plain` is least squares: first samples are exact, runs are alike, and each sample counts by its sigma.
enum class NoiseSetting { learned, plain };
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
  NoiseSetting noise = NoiseSetting::learned;
  /// For experiments on training itself: replaces constants of its Strategy, by name. They may change at any
  /// time.
  std::map<std::string, double> strategy;
};

/// The number of CPUs that this process may use, which is what 0 threads means.
int usable_threads();

}  // namespace hybridfit
