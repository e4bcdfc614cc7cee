#include "training/selection.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "support/lanes.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {

bool fits_alike(const Start& start, const Start& best, double margin, double samples) {
  if (start.kept.empty()) return false;
  // On exact data, fits differ by the error of integration, which no likelihood knows of.
  const double error = start.kept[0].train_error, least = best.kept[0].train_error;
  if (std::abs(error - least) < 1e-4 * margin) return true;
  return start.loss && best.loss ? 2 * (*start.loss - *best.loss) <= margin
                                 : samples * (square(error / least) - 1) <= margin;
}

Selection select_members(const std::vector<Start>& starts, const Strategy& strategy) {
  const auto model = [&](std::size_t i) -> const KeptModel& { return starts[i].kept[0]; };
  const auto rank = [&](std::size_t i) {
    return std::pair(starts[i].loss.value_or(model(i).valid_error), starts[i].start);
  };
  std::set<long> boots;
  std::map<long, std::size_t> best;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i].kept.empty()) continue;
    boots.insert(starts[i].boot);
    if (!std::isfinite(model(i).valid_error)) continue;
    std::size_t& of_boot = best.try_emplace(starts[i].boot, i).first->second;
    if (rank(i) < rank(of_boot)) of_boot = i;
  }
  // Among equal fits of parameters, the first starts are those from the user's own guess.
  for (auto& [boot, chosen] : best) {
    const std::size_t least = chosen;
    for (std::size_t i = 0; i < starts.size() && model(least).member.weights.empty(); ++i)
      if (starts[i].start < starts[chosen].start && fits_alike(starts[i], starts[least], 0.01, 100))
        chosen = i;
  }
  // Boots that only differ in a few stretches should all fit the whole record alike, so there the better ones
  // set the standard.
  const bool by_stretches = !best.empty() && !model(best.begin()->second).member.unseen_stretches.empty();
  const auto error_of = [&](std::size_t i) {
    return by_stretches ? std::sqrt(std::lerp(square(model(i).valid_error), square(model(i).train_error),
                                              strategy.stretch_ratio))
                        : model(i).train_error;
  };
  std::vector<double> errors, valid_errors;
  for (const auto& entry : best)
    errors.push_back(error_of(entry.second)), valid_errors.push_back(model(entry.second).valid_error);
  // The training error has the outliers in it, which only some boots have in their validation runs.
  const double usual = quantile(errors, by_stretches ? 0.25 : 0.5);
  if (const double limit =
          std::max(strategy.runaway_ratio * std::max(quantile(valid_errors, 0.5), usual), 1.0);
      strategy.runaway_ratio > 0)
    std::erase_if(best, [&](const auto& entry) { return model(entry.second).valid_error > limit; });
  const double stuck = strategy.stuck_ratio > 0
                           ? std::max(strategy.stuck_ratio * usual,
                                      by_stretches ? strategy.stretch_floor : strategy.stuck_floor)
                           : kInfinity;

  Selection selection;
  for (const long boot : boots) {
    const auto found = best.find(boot);
    if (found != best.end() && error_of(found->second) <= stuck) {
      selection.starts.push_back(found->second);
      continue;
    }
    const std::string reason = found == best.end()
                                   ? "it diverges or runs away on its validation runs."
                                   : text("it got stuck at an error of ", roughly(error_of(found->second)),
                                          ", where others have ", roughly(usual), ".");
    selection.decisions.push_back(
        {"member", text("boot ", boot), text("Boot ", boot, " is left out of the model: ", reason)});
  }
  if (!selection.decisions.empty())
    selection.warnings.push_back(text(selection.decisions.size(), " of ", boots.size(),
                                      " boots got stuck far above the others' training error, or diverge on "
                                      "their validation runs, and are left out. More starts may help."));
  if (const long failed =
          std::ranges::count_if(starts, [](const Start& start) { return start.kept.empty(); }))
    selection.warnings.push_back(text(failed, " of ", starts.size(), " starts diverged and are left out."));
  return selection;
}

Selection select_members(const std::vector<Start>& starts) { return select_members(starts, {}); }

}  // namespace hybridfit
