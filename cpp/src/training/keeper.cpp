#include "training/keeper.hpp"

#include <algorithm>

namespace hybridfit {

bool Keeper::offer(long step, long iteration, const Costs& errors, const Vector& values) {
  if (std::ranges::any_of(kept_, [&](const Snapshot& kept) { return kept.values == values; })) return false;
  const bool best = kept_.empty() || errors.valid < kept_[0].errors.valid;
  kept_.push_back({step, iteration, errors, values});
  prune();
  return best;
}

void Keeper::rescore(Objective& objective) {
  for (Snapshot& snapshot : kept_) snapshot.errors = objective.errors(objective.evaluate(snapshot.values));
  std::erase_if(kept_, [](const Snapshot& snapshot) { return snapshot.errors.train == kInfinity; });
  prune();
}

void Keeper::prune() {
  std::ranges::sort(kept_, {}, [](const Snapshot& s) {
    return std::tuple(s.errors.valid, s.errors.train, s.step, s.iteration);
  });
  for (long i = length(kept_) - 1; i >= most_; --i) {
    const auto better = [&](const Snapshot& other) { return other.errors.train <= kept_[i].errors.train; };
    if (std::ranges::count_if(kept_, better) > most_) kept_.erase(kept_.begin() + i);
  }
}

void LearningCurve::add(long iteration, const Costs& errors) {
  if (iteration % stride_ == 0) points.push_back({iteration, errors.train, errors.valid});
  if (points.size() <= 200) return;
  stride_ *= 2;
  std::erase_if(points, [&](const CurvePoint& point) { return point.iteration % stride_ != 0; });
}

}  // namespace hybridfit
