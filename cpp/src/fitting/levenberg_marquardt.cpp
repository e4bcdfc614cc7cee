#include "fitting/levenberg_marquardt.hpp"

#include <algorithm>
#include <cmath>

namespace hybridfit {
namespace {

constexpr int kMostTrials = 10;

/// A parameter on a logarithmic scale changes at most by this, lest it overshoot onto the plateau near 0.
constexpr double kLongestLogStep = 1.5;

}  // namespace

LevenbergMarquardt::LevenbergMarquardt(Objective& objective, WeightDecay decay, bool exact, Random& random)
    : objective_(objective),
      decay_(std::move(decay)),
      sums_(NormalEquations::make(objective.unknowns(), exact)),
      random_(random),
      precision_(exact ? 1e-15 : 1e-7) {
  const Unknowns& unknowns = objective.unknowns();
  lower_.setConstant(unknowns.size(), -kInfinity);
  upper_.setConstant(unknowns.size(), kInfinity);
  for (int i = unknowns.weights; i < unknowns.size(); ++i) {
    lower_[i] = unknowns.transform(i).unknown(unknowns.transform(i).min);
    upper_[i] = unknowns.transform(i).unknown(unknowns.transform(i).max);
  }
}

bool LevenbergMarquardt::restart(const Vector& values, double damping) {
  values_ = values.cwiseMax(lower_).cwiseMin(upper_);
  damping_ = damping;
  return refresh();
}

bool LevenbergMarquardt::refresh() {
  costs_ = objective_.evaluate(values_);
  return evaluated_ = std::isfinite(costs_.train);
}

void LevenbergMarquardt::linearise() {
  if (!evaluated_) refresh();
  objective_.linearise(*sums_, random_);
  const double largest = std::max(sums_->curvature_diagonal().maxCoeff(), 1e-30);
  least_damping_ = precision_ * largest;
  if (damping_ == 0) damping_ = 0.01 * largest;
}

bool LevenbergMarquardt::factorise(double damping) {
  gradient_ = sums_->gradient + decay_.strengths().cwiseProduct(values_);
  shift_ = decay_.strengths().array() + std::max(damping, least_damping_);
  // An unknown that presses against its bound takes no part in the step.
  for (int i = objective_.unknowns().weights; i < values_.size(); ++i) {
    if ((values_[i] > lower_[i] || gradient_[i] < 0) && (values_[i] < upper_[i] || gradient_[i] > 0))
      continue;
    gradient_[i] = 0;
    shift_[i] = 1e30;
  }
  return sums_->factorise(shift_);
}

Costs LevenbergMarquardt::try_step(double ceiling) {
  if (!factorise(damping_)) return {kInfinity, kInfinity};
  step_ = gradient_;
  sums_->solve(step_);
  const Unknowns& unknowns = objective_.unknowns();
  double longest = kLongestLogStep;
  for (int i = unknowns.weights; i < unknowns.shared(); ++i)
    if (unknowns.transform(i).logarithmic) longest = std::max(longest, std::abs(step_[i]));
  if (!step_.allFinite() || longest > kLongestLogStep) return {kInfinity, kInfinity};
  trial_ = (values_ - step_).cwiseMax(lower_).cwiseMin(upper_);
  evaluated_ = false;
  return objective_.evaluate(trial_, ceiling - penalty(trial_));
}

Costs LevenbergMarquardt::rehearse() {
  linearise();
  const Costs costs = try_step(kInfinity);
  evaluated_ = std::isfinite(costs.train);  // the next rehearsal linearises at the trial, as after an update
  return costs;
}

// The factors of the step serve here too, so a weight that damping holds still counts as undetermined.
void LevenbergMarquardt::adapt_decay() {
  const Vector determined = (1 - shift_.array() * sums_->inverse_diagonal().array()).max(0.0);
  if (determined.allFinite())
    decay_.update(values_, determined, costs_.train, objective_.counts().train,
                  objective_.serial_correlation());
}

bool LevenbergMarquardt::iterate() {
  if (values_.size() == 0) return false;
  linearise();
  const double total = costs_.train + penalty(values_);
  // Nielsen's rule for the damping.
  for (int trial = 1; trial <= kMostTrials; damping_ = std::max(damping_, least_damping_) * (1 << trial++)) {
    const Costs costs = try_step(total);
    if (std::isinf(costs.train)) continue;
    const double gain = total - costs.train - penalty(trial_);
    if (!(gain > 0)) continue;
    const double expected = step_.dot(gradient_ + damping_ * step_);
    const bool stalled = gain < 1e-9 * total;
    if (stalled && damping_ <= least_damping_) return false;
    damping_ *= stalled ? 0.01 : std::max(1.0 / 6, 1 - std::pow(2 * gain / expected - 1, 3));
    damping_ = std::max(damping_, least_damping_);
    values_.swap(trial_);
    costs_ = costs;
    evaluated_ = true;
    if (decay_.adapts()) adapt_decay();
    return true;
  }
  return false;
}

Vector standard_errors(Objective& objective, const Vector& values, const WeightDecay& decay) {
  const Vector unknown = Vector::Constant(values.size(), kMissing);
  const double cost = objective.evaluate(values).train;
  if (std::isinf(cost)) return unknown;
  const auto sums = NormalEquations::make(objective.unknowns(), true);
  Random unused{};
  objective.linearise(*sums, unused);

  // A ridge far below each diagonal keeps the rest defined where some combination is not. What it dominates
  // is NaN.
  const Vector ridge = 1e-12 * sums->curvature_diagonal().array() + 1e-200;
  if (!sums->factorise(decay.strengths() + ridge)) return unknown;
  const Eigen::ArrayXd inverse = sums->inverse_diagonal();
  const double freedom = objective.counts().train - (1 - (decay.strengths() + ridge).array() * inverse).sum();
  if (freedom < 0.5) return unknown;
  return (ridge.array() * inverse < 1e-3).select((inverse * cost / freedom).sqrt(), kMissing);
}

}  // namespace hybridfit
