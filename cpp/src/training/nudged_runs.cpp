#include "training/nudged_runs.hpp"

#include "support/statistics.hpp"

namespace hybridfit {

NudgedRuns::NudgedRuns(const std::vector<SampledRun>& all, const Split& originals, double nudge)
    : runs(all), split(originals) {
  const int pairs = originals.train.size() <= 2 ? 3 : 2;
  for (std::uint64_t k = 0; k < originals.train.size(); ++k) {
    const int run = originals.train[k];
    for (Sample& sample : runs[run].samples.values) sample.share = 1.0 / (1 + 2 * pairs);
    for (std::uint64_t copy = 1; copy <= 2u * pairs; ++copy) {
      Random random{k, (copy + 1) / 2};  // the two of a pair are nudged in opposite ways
      SampledRun nudged = runs[run];
      nudged.original = run;
      for (double& value : nudged.schedule.initial)
        value *= nudged.multiples.emplace_back(1 + ((random.bits() + copy) % 2 ? nudge : -nudge));
      split.train.push_back(length(runs));
      runs.push_back(std::move(nudged));
    }
  }
}

}  // namespace hybridfit
