// All that a start learns beside its unknowns: the noise, the weight decay and the spreads between runs.
#pragma once

#include <optional>

#include "observation/learned_noise.hpp"
#include "training/group_blocks.hpp"
#include "training/problem.hpp"
#include "training/run_spreads.hpp"
#include "training/weight_decay.hpp"

namespace hybridfit {

class Priors {
 public:
  /// Slopes count by their sigmas, as their errors are those of the interpolation.
  enum class Fit { samples, slopes };
  Priors(const Problem& problem, const Unknowns& unknowns, Fit fit);

  /// The unknowns have gained blocks.
  void follow(const Unknowns& unknowns) { spreads_ = RunSpreads(unknowns, *strategy_); }
  void limit_decay(double most) { decay_.most = most; }
  /// Gives an optimiser the priors, and its observations their weights. It must have been restarted.
  void impose(LevenbergMarquardt& optimiser) const;
  /// For so many updates, the samples count by their sigmas.
  void postpone_noise(long updates) { lessons_ = -updates; }
  bool noise_is_young() const { return learned_ && lessons_ <= strategy_->constant_noise_updates; }
  /// After each update.
  void learn(LevenbergMarquardt& optimiser);

  const NoiseModel& noise() const { return learned_ ? static_cast<const NoiseModel&>(*learned_) : plain_; }
  const std::optional<LearnedNoise>& learned_noise() const { return learned_; }
  const RunSpreads& spreads() const { return spreads_; }
  const Vector& decay() const { return decay_.strengths(); }
  Vector precisions(const Unknowns& unknowns) const;
  /// Minus the logarithm of the evidence, at the optimiser's values. It needs learned noise.
  double loss(LevenbergMarquardt& optimiser) const;

 private:
  const Strategy* strategy_;
  LeastSquares plain_;
  std::optional<LearnedNoise> learned_;
  WeightDecay decay_;
  RunSpreads spreads_;
  GroupSpreads groups_;
  Vector determined_;
  long lessons_ = 0;
};

}  // namespace hybridfit
