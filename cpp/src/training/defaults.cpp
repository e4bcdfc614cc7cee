#include "training/defaults.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "support/messages.hpp"

namespace hybridfit {

void check_settings(const Settings& settings) {
  const auto at_least = [](const char* key, std::optional<long> value, long least) {
    if (value && *value < least)
      throw StudyError(text("training.", key, " is ", *value, ", but must be ", least, " or more."));
  };
  const auto share = [](const char* key, std::optional<double> value) {
    if (value && !(*value >= 0 && *value <= 1))
      throw StudyError(text(key, " is ", *value, ", but must be from 0 to 1."));
  };
  at_least("boots", settings.boots, 1);
  at_least("starts", settings.starts, 1);
  at_least("steps", settings.steps, 1);
  at_least("iterations", settings.iterations, 1);
  at_least("patience", settings.patience, 0);
  at_least("best_models", settings.best_models, 1);
  share("training.ratio", settings.ratio);
  share("clustering.threshold", settings.threshold);
  if (settings.dt && !(*settings.dt > 0 && std::isfinite(*settings.dt)))
    throw StudyError(text("training.dt is ", *settings.dt, ", but must be above 0."));
  check_limit(static_cast<double>(settings.steps) * static_cast<double>(settings.iterations.value_or(1)),
              limits::iterations, "iterations for one start (steps times iterations)");
  check_limit(static_cast<double>(settings.best_models), limits::best_models, "best_models");
}

Settings with_defaults(Settings settings, int runs, long weights, long samples) {
  const auto choose = [](auto& setting, auto value) { setting = setting.value_or(value); };
  if (weights == 0) {
    settings.boots = 1;
    settings.ratio = 1;
    choose(settings.starts, 8);
    choose(settings.iterations, 200);
    choose(settings.patience, 0);
    return settings;
  }
  // An iteration costs about weights * samples. Larger problems get fewer, so that time grows with its root.
  const double affordable = 3.2e5 / std::sqrt(static_cast<double>(weights) * static_cast<double>(samples));
  const long boots = std::clamp(static_cast<long>(affordable / 45), 2L, 10L);
  const bool more_boots_than_runs = settings.boots > runs;
  choose(settings.boots, std::min<long>(boots, settings.ratio ? boots : runs));
  choose(settings.iterations, std::clamp(static_cast<long>(affordable) / boots, 30L, 120L));
  choose(settings.patience, 10);

  // Every run that a member does not train on makes it worse, so the boots hold out just enough, between
  // them, to calibrate the bands. Of three runs or fewer, none can be spared.
  const long wanted = more_boots_than_runs ? 2 : 1 + 7 / *settings.boots;
  const double held_out = static_cast<double>(std::clamp(wanted, 1L, std::max(runs / 5L, 1L)));
  choose(settings.ratio, runs <= 3 ? 1 : std::floor(1e4 * (1 - held_out / runs)) / 1e4);
  // Where there are few splits, further starts use what the boots leave.
  choose(settings.starts, std::clamp(static_cast<long>(std::ceil(1.0 * boots / runs - 0.25)), 1L, 4L));
  return settings;
}

}  // namespace hybridfit
