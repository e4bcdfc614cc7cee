// What is known of one run while its samples come in: the Kalman filter's mean and covariance.
#pragma once

#include <vector>

#include "support/lanes.hpp"

namespace hybridfit {

/// A sample against its prediction.
struct Innovation {
  double miss;      ///< the sample, or its limit, less the prediction
  double variance;  ///< of the miss: the noise's and the prediction's
  signed char censored = 0;

  /// In standard deviations. A bound that is kept is not missed.
  double deviations() const;
};

/// How one sample changes a belief with the covariance P, where h holds the output's slopes: the mean moves
/// by P h pull, and the covariance falls by P h h' P precision.
struct Correction {
  /// An ordinary sample gives the Kalman filter's update, and a bound the moments of a truncated normal
  /// distribution. A sample far from its prediction counts less, and an outlier not at all.
  explicit Correction(const Innovation& innovation);

  double weight, pull, precision;
};

/// A normal distribution around some point. Its first coordinates are states, and the others stand still.
/// Nothing but the constructor allocates.
class Belief {
 public:
  Belief(int states, int size);

  /// `transition` holds the derivatives of the states now by all coordinates before.
  void propagate(const Eigen::MatrixXd& transition);
  double variance_along(const Eigen::Ref<const Eigen::VectorXd>& slopes);
  void correct(const Eigen::Ref<const Eigen::VectorXd>& slopes, const Correction& correction);

  Eigen::VectorXd shift;  ///< of its mean from that point
  Eigen::MatrixXd covariance;

 private:
  Eigen::VectorXd column_;
  Eigen::MatrixXd rows_;
};

/// What later samples say about an earlier belief. This is the smoother of Bryson and Frazier (Bierman,
/// Automatica 9, 1973), which inverts no covariance, so that some coordinates may be known exactly.
class Hindsight {
 public:
  explicit Hindsight(int size);

  /// To be called as the belief goes on, each before the belief's own step.
  void propagate(const Eigen::MatrixXd& transition);
  void correct(const Belief& belief, const Eigen::VectorXd& slopes, const Correction& correction);
  /// Adds the hindsight that begins where this one ends.
  void extend(const Hindsight& later);
  void revise(Belief& earlier) const;

 private:
  Eigen::VectorXd pull_;
  Eigen::MatrixXd precision_;
  Eigen::MatrixXd carried_;  ///< how an error of the earlier belief shows in the present one
};

}  // namespace hybridfit
