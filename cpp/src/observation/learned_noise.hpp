// Noise as a laboratory has it: a constant and a relative part for each output, and now and then a gross
// error.
//
// A residual is normal, or with a small chance from a wide Cauchy distribution. So ordinary samples keep
// their full weight, which they would not under Student's t. A gross one keeps the pull of an ordinary one,
// as it may be a sharp turn that the model has yet to learn.
#pragma once

#include "hybridfit/model.hpp"
#include "observation/noise_model.hpp"

namespace hybridfit {

class LearnedNoise final : public NoiseModel {
 public:
  /// `shaped` says which outputs have a sigma of their own. Until it has learned, every sample counts by its
  /// sigma.
  explicit LearnedNoise(std::vector<bool> shaped) : shaped_(std::move(shaped)) {}
  LearnedNoise(const Process& process, const Variation& learned);
  static std::vector<bool> shaped_outputs(const Process& process);

  struct Lesson {
    double fitted = 0;     ///< how many of the unknowns the samples decide
    bool relative = true;  ///< false keeps the noise constant, while the predictions are no guide to it
    double usual_outliers = 0.01;
    double misfit = 0;      ///< from 0 to 1: how far the residuals are the model's error rather than noise
    double dependence = 1;  ///< how many residuals are worth one independent one
  };
  /// One step of expectation maximisation, on the residuals of the training runs.
  void learn(std::span<const Observation> observations, const Lesson& lesson);
  void weigh(std::span<Observation> observations) const override;
  /// Multiplies every standard deviation.
  void widen(double factor);

  double variance(const Observation& each) const;
  /// The chance that the sample is a gross error.
  double outlier_chance(const Observation& each) const;
  double log_density(const Observation& each) const;

  /// The variance of a weighted residual. Weights are scaled to average 1 / sigma², so that damping and
  /// weight decay keep their meaning as the noise changes.
  double unit() const { return unit_; }
  const std::vector<Noise>& outputs() const { return outputs_; }
  double dependence() const { return dependence_; }
  double outlier_share() const { return outlier_share_; }

 private:
  void begin(std::span<const Observation> observations);
  double ordinary_chance(double squared_deviations) const;

  std::vector<bool> shaped_;
  std::vector<Noise> outputs_;
  std::vector<double> typical_, smallest_;  ///< of each output's samples that are not 0
  double outlier_share_ = 0.01, unit_ = 1, misfit_ = 0, dependence_ = 1;
};

}  // namespace hybridfit
