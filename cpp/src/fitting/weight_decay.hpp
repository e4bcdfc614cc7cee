// Holding overfitting back with no setting to tune.
#pragma once

#include <vector>

#include "fitting/normal_equations.hpp"

namespace hybridfit {

/// A quadratic penalty on the weights, set by the evidence (MacKay, Neural Computation 4, 1992).
///
/// The weights that leave one input or unit form a fan. Each fan has a strength of its own, so that inputs
/// that do not matter are switched off. The fans into the rates also share a covariance: rates that go
/// together, as stoichiometry makes them, support each other.
class WeightDecay {
 public:
  WeightDecay(const std::vector<int>& layer_sizes, double strength);

  /// The matrix of the penalty: a block for each fan.
  const std::vector<DiagonalBlock>& blocks() const { return fans_; }
  /// That matrix times the values.
  void apply(const Vector& values, Vector& result) const;
  /// How many weights of a fan the data decides, given its block of the inverse of J'J + penalty + damping.
  double determined(int fan, const Eigen::MatrixXd& inverse, double damping) const;
  /// `cost` is the sum of squares over `samples` residuals.
  void update(const Vector& values, const std::vector<DiagonalBlock>& inverse, double damping, double cost, double samples);

 private:
  struct LayerPrior {
    int first_fan, fans;
    Eigen::MatrixXd shape;  ///< the inverse of the units' covariance, whose mean variance is 1
  };

  std::vector<DiagonalBlock> fans_;
  std::vector<double> strengths_;
  std::vector<LayerPrior> layers_;
};

}  // namespace hybridfit
