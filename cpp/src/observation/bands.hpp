#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "data/samples.hpp"

namespace hybridfit {

/// Where 95 % of an output's new measurements should fall.
struct Band {
  double sigma = 1;  ///< stands in where the output's sigma is not an expression of its value
  double noise = 0;  ///< as a share of sigma
  double factor = 0;

  double half_width(double local_sigma, double members_variance) const {
    return factor * std::sqrt(noise * local_sigma * noise * local_sigma + members_variance);
  }
};

/// The bands of a model's outputs, at any predicted value.
class BandShapes {
 public:
  BandShapes(const Process& process, const std::vector<Band>& bands);
  /// The lower and the upper end.
  std::pair<double, double> around(int output, double mean, double members_variance);

 private:
  const std::vector<Band>& bands_;
  std::vector<std::optional<Sigma>> sigmas_;  ///< those that need no more than the value
};

}  // namespace hybridfit
