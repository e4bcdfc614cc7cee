#include "training/keeper.hpp"

#include <algorithm>

namespace hybridfit {

bool Keeper::offer(long step, long iteration, const Evaluation& errors, const Vector& values) {
  if (std::ranges::any_of(kept_, [&](const Snapshot& kept) { return kept.values == values; })) return false;
  const bool best = keeps_last_ || kept_.empty() || errors.valid_error < kept_[0].errors.valid_error;
  kept_.push_back({step, iteration, errors, values});
  prune();
  return best;
}

void Keeper::rescore(Objective& objective) {
  for (Snapshot& snapshot : kept_) snapshot.errors = objective.evaluate(snapshot.values);
  std::erase_if(kept_, [](const Snapshot& snapshot) { return snapshot.errors.train_error == kInfinity; });
  prune();
}

void Keeper::prune() {
  std::ranges::sort(kept_, {}, [&](const Snapshot& s) {
    return std::tuple(-s.step * keeps_last_, -s.iteration * keeps_last_, s.errors.valid_error,
                      s.errors.train_error, s.step, s.iteration);
  });
  for (long i = length(kept_) - 1; i >= most_; --i) {
    const auto better = [&](const Snapshot& other) {
      return other.errors.train_error <= kept_[i].errors.train_error;
    };
    if (std::ranges::count_if(kept_, better) > most_) kept_.erase(kept_.begin() + i);
  }
}

void LearningCurve::add(long iteration, const Evaluation& errors) {
  if (iteration % stride_ == 0) points.push_back({iteration, errors.train_error, errors.valid_error});
  if (points.size() <= 200) return;
  stride_ *= 2;
  std::erase_if(points, [&](const CurvePoint& point) { return point.iteration % stride_ != 0; });
}

}  // namespace hybridfit
