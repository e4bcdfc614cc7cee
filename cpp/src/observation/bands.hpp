// Where 95 % of an output's new measurements should fall.
#pragma once

#include <optional>
#include <vector>

#include "data/samples.hpp"
#include "hybridfit/model.hpp"

namespace hybridfit {

/// The half-width is factor * sqrt(the noise's variance + model_factor² * the prediction's).
struct Band {
  double sigma = 1;  ///< stands in where the output's sigma is not an expression of its value
  double noise = 0;  ///< as a share of sigma, unless the noise was learned
  double factor = 0;
  double model_factor = 1;
  bool nonnegative = false;  ///< whether it ends at 0
};

class BandShapes {
 public:
  /// `noise` may be empty.
  BandShapes(const Process& process, const std::vector<Band>& bands, const std::vector<Noise>& noise);

  /// Of a sample whose true value is this, give or take `variance`.
  double noise_variance(int output, double value, double variance = 0);
  /// Of a sample that was taken. Its own `sigma` counts where the value alone does not give one.
  double sample_variance(int output, double value, double sigma);
  /// The lower and the upper end.
  std::pair<double, double> around(int output, double mean, double variance);

 private:
  double factor_on_sigma(int output) const {
    return noise_.empty() ? bands_[output].noise : noise_[output].factor;
  }

  const Process& process_;
  const std::vector<Band>& bands_;
  const std::vector<Noise>& noise_;
  std::vector<std::optional<Sigma>> sigmas_;  ///< those that need no more than the value
};

}  // namespace hybridfit
