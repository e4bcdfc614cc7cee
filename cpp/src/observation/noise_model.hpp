// How much each sample counts.
#pragma once

#include <span>
#include <vector>

#include "observation/observation.hpp"

namespace hybridfit {

class NoiseModel {
 public:
  virtual ~NoiseModel() = default;
  /// Sets the weights, which may depend on the predictions.
  virtual void weigh(std::span<Observation> observations) const = 0;
};

/// Each sample counts by its sigma.
class LeastSquares final : public NoiseModel {
 public:
  /// `sigmas` replace those of the samples, one for each output.
  explicit LeastSquares(std::vector<double> sigmas = {}) : sigmas_(std::move(sigmas)) {}

  void weigh(std::span<Observation> observations) const override {
    for (Observation& each : observations) {
      const double sigma = sigmas_.empty() ? each.sigma : sigmas_[each.output];
      each.weight = each.share / (sigma * sigma);
    }
  }

 private:
  std::vector<double> sigmas_;
};

}  // namespace hybridfit
