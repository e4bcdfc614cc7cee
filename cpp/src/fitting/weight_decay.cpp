#include "fitting/weight_decay.hpp"

#include <algorithm>

#include "support/knob.hpp"

namespace hybridfit {

WeightDecay::WeightDecay(const std::vector<int>& layer_sizes, int unknowns, double strength, bool adapts)
    : layer_sizes_(layer_sizes),
      strengths_(Vector::Zero(unknowns)),
      adapts_(adapts && !layer_sizes.empty()),
      caution_(std::max(1.0, static_cast<double>(weight_count(layer_sizes)) / knob("CAUT", 128))) {
  strengths_.head(weight_count(layer_sizes)).setConstant(strength * caution_);
}

void WeightDecay::update(const Vector& values, const Vector& determined, double noise) {
  // The variance of some weights, leaning on `usual` as if `extra` more weights of that size had been seen.
  const auto variance = [&](int first, int count, double usual, double extra) {
    return (values.segment(first, count).squaredNorm() + extra * usual) /
           (determined.segment(first, count).sum() + extra);
  };
  int first = 0;
  for (int l = 1; l < length(layer_sizes_); ++l) {
    const int inputs = layer_sizes_[l - 1], units = layer_sizes_[l];
    const double of_layer = variance(first, (inputs + 1) * units, knob("S0", 0.3), knob("NU0", 1));
    for (int i = 0; i <= inputs; ++i, first += units) {
      const double wanted =
          caution_ * noise /
          (l == 1 || i == inputs ? variance(first, units, of_layer, knob("NU", 2)) : of_layer);
      strengths_.segment(first, units)
          .setConstant(std::clamp(wanted, strengths_[first] / 10, strengths_[first] * knob("UP", 3)));
    }
  }
}

}  // namespace hybridfit
