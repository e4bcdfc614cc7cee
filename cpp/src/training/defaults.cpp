#include "training/defaults.hpp"

#include <algorithm>
#include <cmath>

#include "support/messages.hpp"

namespace hybridfit {

Settings with_defaults(Settings settings, int runs, Records records, long weights, long samples,
                       const Strategy& strategy) {
  const auto choose = [](std::optional<long>& setting, double value) {
    setting = setting.value_or(std::lround(value));
  };
  if (weights == 0) {
    settings.boots = 1;
    settings.ratio = 1;
    choose(settings.starts, strategy.mechanistic_starts);
    choose(settings.iterations, strategy.mechanistic_iterations);
    choose(settings.patience, 0);
    return settings;
  }
  const double affordable =
      strategy.work / std::sqrt(static_cast<double>(weights) * static_cast<double>(samples));
  const double boots = std::clamp(std::floor(affordable / strategy.iterations_per_boot), strategy.least_boots,
                                  strategy.most_boots);
  if (records == Records::few_and_lengthy)
    settings.ratio = settings.ratio.value_or(strategy.stretch_ratio), choose(settings.starts, 1);
  const bool more_boots_than_runs = settings.boots > runs;
  choose(settings.boots, settings.ratio ? boots : std::min<double>(boots, runs));
  choose(settings.iterations,
         (records == Records::brief ? 1 : strategy.long_iterations) *
             std::clamp(std::floor(affordable / boots), strategy.least_iterations, strategy.most_iterations));
  choose(settings.patience, strategy.patience);

  const double wanted =
      more_boots_than_runs ? 2 : std::ceil(strategy.held_out_runs / static_cast<double>(*settings.boots));
  const double held_out = std::max({std::min(wanted, std::floor(strategy.most_held_out_share * runs + 1e-9)),
                                    std::floor(strategy.least_held_out_share * runs), 1.0});
  settings.ratio = settings.ratio.value_or(
      runs <= strategy.runs_too_few_to_hold_out ? 1 : std::floor(1e4 * (1 - held_out / runs)) / 1e4);
  // Where there are few splits, further starts use what the boots leave.
  choose(settings.starts, std::clamp(std::ceil(boots / runs - 0.25), 1.0, 4.0));
  return settings;
}

std::vector<Decision> chosen_settings(const Settings& given, const Settings& chosen) {
  std::vector<Decision> decisions;
  const auto add = [&](const char* key, const auto& asked, const auto& value) {
    if (asked == value) return;
    const std::string reason =
        asked ? text("in place of ", *asked, ", which this study cannot have") : "by the size of the problem";
    decisions.push_back({"setting", key, text("training.", key, " is ", *value, ", ", reason, ".")});
  };
  add("boots", given.boots, chosen.boots);
  add("ratio", given.ratio, chosen.ratio);
  add("starts", given.starts, chosen.starts);
  add("iterations", given.iterations, chosen.iterations);
  add("patience", given.patience, chosen.patience);
  return decisions;
}

}  // namespace hybridfit
