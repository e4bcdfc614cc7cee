#include "support/check_settings.hpp"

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

}  // namespace hybridfit
