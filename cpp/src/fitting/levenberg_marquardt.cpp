#include "fitting/levenberg_marquardt.hpp"

#include <algorithm>
#include <cmath>

namespace hybridfit {
namespace {

constexpr int kMostTrials = 10;

/// A parameter on a logarithmic scale changes at most by this, lest it overshoot onto the plateau near 0.
constexpr double kLongestLogStep = 1.5;

}  // namespace

LevenbergMarquardt::LevenbergMarquardt(Objective& objective, bool exact, Random& random)
    : precisions(objective.unknowns().precisions()),
      objective_(objective),
      sums_(NormalEquations::make(objective.unknowns(), exact)),
      random_(random),
      rounding_(exact ? 1e-15 : 1e-7) {
  const Unknowns& unknowns = objective.unknowns();
  lower_.setConstant(unknowns.size(), -kInfinity);
  upper_.setConstant(unknowns.size(), kInfinity);
  for (int i = unknowns.weights(); i < unknowns.size(); ++i) {
    std::tie(lower_[i], upper_[i]) = unknowns.bounds(unknowns.block_at(i));
    if (unknowns.blocks()[unknowns.block_at(i)].transform.logarithmic) logarithms_.push_back(i);
  }
}

bool LevenbergMarquardt::restart(const Vector& values, double damping) {
  values_ = values.cwiseMax(lower_).cwiseMin(upper_);
  damping_ = damping;
  return refresh();
}

bool LevenbergMarquardt::refresh() {
  evaluation_ = objective_.evaluate(values_);
  return evaluated_ = std::isfinite(evaluation_.cost);
}

void LevenbergMarquardt::weigh(const NoiseModel& noise) {
  if (evaluated_ || refresh()) evaluation_.cost = objective_.weigh(noise);
}

void LevenbergMarquardt::linearise() {
  if (!evaluated_) refresh();
  objective_.linearise(*sums_, random_);
  const double largest = std::max(sums_->curvature_diagonal().maxCoeff(), 1e-30);
  least_damping_ = rounding_ * largest;
  if (damping_ == 0) damping_ = 0.01 * largest;
}

bool LevenbergMarquardt::factorise(double damping) {
  gradient_ = sums_->gradient + precisions.cwiseProduct(values_);
  shift_ = precisions.array() + std::max(damping, least_damping_);
  // An unknown that presses against its bound takes no part in the step.
  for (int i = objective_.unknowns().weights(); i < values_.size(); ++i) {
    if ((values_[i] > lower_[i] || gradient_[i] < 0) && (values_[i] < upper_[i] || gradient_[i] > 0))
      continue;
    gradient_[i] = 0;
    shift_[i] = 1e30;
  }
  return sums_->factorise(shift_);
}

Evaluation LevenbergMarquardt::try_step(double ceiling) {
  if (!factorise(damping_)) return {};
  step_ = gradient_;
  sums_->solve(step_);
  const auto overshoots = [&](int i) { return std::abs(step_[i]) > kLongestLogStep; };
  if (!step_.allFinite() || std::ranges::any_of(logarithms_, overshoots)) return {};
  trial_ = (values_ - step_).cwiseMax(lower_).cwiseMin(upper_);
  evaluated_ = false;
  return objective_.evaluate(trial_, ceiling - penalty(trial_));
}

Evaluation LevenbergMarquardt::rehearse() {
  linearise();
  const Evaluation tried = try_step(kInfinity);
  evaluated_ = std::isfinite(tried.cost);  // the next rehearsal linearises at the trial, as after an update
  return tried;
}

Vector LevenbergMarquardt::determined() {
  const Vector variances = sums_->inverse_diagonal();
  Vector determined = (1 - shift_.array() * variances.array()).max(0.0);
  // Damping holds weights back for good, as training stops early. The runs' unknowns it only slows down.
  for (int i = objective_.unknowns().shared(); i < determined.size(); ++i)
    determined[i] /= determined[i] + precisions[i] * variances[i] + 1e-12;
  return determined;
}

bool LevenbergMarquardt::iterate() {
  if (values_.size() == 0) return false;
  linearise();
  const double total = evaluation_.cost + penalty(values_);
  const double first_damping = damping_;
  for (int trial = 1; trial <= kMostTrials; damping_ = std::max(damping_, least_damping_) * (1 << trial++)) {
    const Evaluation tried = try_step(total);
    if (std::isinf(tried.cost)) continue;
    const double gain = total - tried.cost - penalty(trial_);
    if (!(gain > 0)) continue;
    const double expected = step_.dot(gradient_ + damping_ * step_);
    const bool stalled = gain < 1e-9 * total;
    if (stalled && damping_ <= least_damping_) return false;
    damping_ *= stalled ? 0.01 : damping_change(gain, expected);
    damping_ = std::max(damping_, least_damping_);
    gain_ = gain;
    values_.swap(trial_);
    evaluation_ = tried;
    evaluated_ = true;
    return true;
  }
  damping_ = first_damping;  // a later phase may go on from here
  return false;
}

}  // namespace hybridfit
