#include "observation/belief.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hybridfit {
namespace {

/// In standard deviations: a sample counts in full up to the first, and not at all from the second on.
constexpr double kOrdinaryMiss = 3.5, kGrossMiss = 7;

/// The mean of a standard normal variable, given that it lies above `limit`.
double mean_above(double limit) {
  return std::numbers::sqrt2 * std::numbers::inv_sqrtpi * std::exp(-limit * limit / 2) /
         std::erfc(limit / std::numbers::sqrt2);
}

}  // namespace

double Innovation::deviations() const { return miss * censored < 0 ? 0 : miss / std::sqrt(variance); }

Correction::Correction(const Innovation& innovation)
    : weight(std::clamp((kGrossMiss - std::abs(innovation.deviations())) / (kGrossMiss - kOrdinaryMiss), 0.0,
                        1.0)),
      pull(weight * innovation.miss / innovation.variance),
      precision(weight / innovation.variance) {
  if (innovation.censored == 0 || weight == 0) return;
  const double deviation = std::sqrt(innovation.variance),
               limit = innovation.censored * innovation.miss / deviation, mean = mean_above(limit);
  pull = weight * innovation.censored * mean / deviation;
  precision *= mean * (mean - limit);
}

Belief::Belief(int states, int size)
    : shift(Eigen::VectorXd::Zero(size)),
      covariance(Eigen::MatrixXd::Zero(size, size)),
      column_(size),
      rows_(states, size) {}

// Eigen's other products may allocate.
void Belief::propagate(const Eigen::MatrixXd& transition) {
  const Eigen::Index states = rows_.rows();
  column_.head(states) = transition.lazyProduct(shift);
  shift.head(states) = column_.head(states);
  rows_ = transition.lazyProduct(covariance);
  covariance.topRows(states) = rows_;
  covariance.topLeftCorner(states, states) = rows_.lazyProduct(transition.transpose());
  for (Eigen::Index i = 0; i < states; ++i)
    for (Eigen::Index j = i + 1; j < shift.size(); ++j) covariance(j, i) = covariance(i, j);
}

double Belief::variance_along(const Eigen::Ref<const Eigen::VectorXd>& slopes) {
  column_ = covariance.lazyProduct(slopes);
  return std::max(slopes.dot(column_), 0.0);
}

void Belief::correct(const Eigen::Ref<const Eigen::VectorXd>& slopes, const Correction& correction) {
  column_ = covariance.lazyProduct(slopes);
  shift += correction.pull * column_;
  for (Eigen::Index c = 0; c < shift.size(); ++c)
    covariance.col(c) -= correction.precision * column_[c] * column_;
}

Hindsight::Hindsight(int size)
    : pull_(Eigen::VectorXd::Zero(size)),
      precision_(Eigen::MatrixXd::Zero(size, size)),
      carried_(Eigen::MatrixXd::Identity(size, size)) {}

void Hindsight::propagate(const Eigen::MatrixXd& transition) {
  carried_.topRows(transition.rows()) = transition.lazyProduct(carried_).eval();
}

void Hindsight::correct(const Belief& belief, const Eigen::VectorXd& slopes, const Correction& correction) {
  const Eigen::VectorXd earlier = carried_.transpose().lazyProduct(slopes),
                        gain = correction.precision * belief.covariance.lazyProduct(slopes);
  pull_ += correction.pull * earlier;
  precision_ += correction.precision * earlier.lazyProduct(earlier.transpose());
  carried_ -= gain.lazyProduct(earlier.transpose());
}

void Hindsight::extend(const Hindsight& later) {
  pull_ += carried_.transpose().lazyProduct(later.pull_);
  precision_ += carried_.transpose().lazyProduct(later.precision_.lazyProduct(carried_).eval());
}

void Hindsight::revise(Belief& earlier) const {
  Eigen::MatrixXd& covariance = earlier.covariance;
  earlier.shift += covariance.lazyProduct(pull_);
  covariance -= covariance.lazyProduct(precision_.lazyProduct(covariance).eval()).eval();
}

}  // namespace hybridfit
