#include "training/boots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "data/swings.hpp"
#include "support/random.hpp"

namespace hybridfit {
namespace {

int validation_count(int runs, double ratio) {
  return std::max(static_cast<int>((1 - ratio) * runs + 1e-9), 1);
}

/// Where every run is validated, it is the one training run that is drawn.
int drawn_count(int runs, double ratio) {
  return validation_count(runs, ratio) == runs ? 1 : validation_count(runs, ratio);
}

}  // namespace

long boot_count(int runs, double ratio, long wanted) {
  const int drawn = drawn_count(runs, ratio);
  const double cap = std::min(static_cast<double>(wanted), 1e15);
  double count = 1;
  for (int k = 1; k <= std::min(drawn, runs - drawn) && count < cap; ++k) count = count * (runs - k + 1) / k;
  return std::lround(std::min(count, cap));
}

std::vector<Split> stretch_boots(const RunSet& data, const Cuts& cuts, double ratio, long count,
                                 const Strategy& strategy) {
  const double share = 1 - ratio;
  std::vector<Split> boots(count, all_runs(length(cuts)));
  for (Split& boot : boots) boot.stretches.resize(cuts.size());
  for (int run = 0; run < length(cuts); ++run) {
    if (cuts[run].size() == 2) continue;
    const std::vector<double>& times = data.runs[run].samples.times;
    // Each boot takes one stretch from each round.
    const double swings = length(turning_times(data.runs[run].samples, strategy.swing_share)) + 1;
    const int rounds = static_cast<int>(std::max(std::round(swings * share / strategy.stretch_swings), 1.0));
    const auto time_at = [&](double round) {
      const double index =
          std::ceil(std::lerp(length(times) * share / rounds, length(times), round / rounds) - 1e-6);
      return index < length(times) ? times[static_cast<int>(index)] : std::nextafter(times.back(), kInfinity);
    };
    for (int b = 0; b < count; ++b) {
      const double offset = ratio * b / static_cast<double>(std::max(count - 1, 1L));
      for (int round = 0; round < rounds; ++round)
        if (const double from = time_at(round + offset), to = time_at(round + offset + share); from < to)
          boots[b].stretches[run].push_back({from, to});
    }
  }
  return boots;
}

Split some_runs(int runs, int count, Random& random) {
  std::vector<int> order = counting(runs);
  for (int k = 0; k < count && count < runs; ++k) std::swap(order[k], order[k + random.bits() % (runs - k)]);
  order.resize(std::min(count, runs));
  std::ranges::sort(order);
  return {order, {}};
}

Split all_runs(int runs) {
  std::vector<int> all(runs);
  std::iota(all.begin(), all.end(), 0);
  return {all, all};
}

std::vector<Split> draw_boots(int runs, double ratio, long wanted, std::uint64_t seed) {
  const Split all = all_runs(runs);
  const bool draws_training_run = validation_count(runs, ratio) == runs;
  const int drawn = drawn_count(runs, ratio);

  Random random{seed};
  std::vector<int> uses(runs), order = all.train;
  std::vector<double> keys(runs);
  std::set<std::vector<int>> seen;
  std::vector<Split> boots;
  double jitter = 1;
  for (const long count = boot_count(runs, ratio, wanted); length(boots) < count;) {
    // The least used runs, with ties broken at random; and ever more at random while that only gives known
    // splits.
    for (int run = 0; run < runs; ++run) keys[run] = uses[run] + jitter * random.uniform();
    std::ranges::nth_element(order, order.begin() + drawn - 1, {}, [&](int run) { return keys[run]; });
    std::vector<int> chosen(order.begin(), order.begin() + drawn), rest;
    std::ranges::sort(chosen);
    if (!seen.insert(chosen).second) {
      jitter = std::min(jitter * 1.1, 1e9);
      continue;
    }
    jitter = 1;
    for (const int run : chosen) ++uses[run];
    std::ranges::set_difference(all.train, chosen, std::back_inserter(rest));
    boots.push_back(draws_training_run ? Split{chosen, all.valid}
                                       : Split{ratio == 1 ? all.train : rest, chosen});
  }
  return boots;
}

}  // namespace hybridfit
