#include "fitting/weight_decay.hpp"

#include <algorithm>

#include "support/knob.hpp"

namespace hybridfit {

WeightDecay::WeightDecay(const std::vector<int>& layer_sizes, int unknowns, double strength, bool adapts)
    : layer_sizes_(layer_sizes), strengths_(Vector::Zero(unknowns)), adapts_(adapts && !layer_sizes.empty()) {
  strengths_.head(weight_count(layer_sizes)).setConstant(strength);
}

void WeightDecay::update(const Vector& values, const Vector& determined, double noise) {
  // The variance of some weights, leaning on `usual` as if `extra` more weights of that size had been seen.
  const auto variance = [&](int first, int count, double usual, double extra) {
    return (values.segment(first, count).squaredNorm() + extra * usual) / (determined.segment(first, count).sum() + extra);
  };
  int first = 0;
  for (int l = 1; l < length(layer_sizes_); ++l) {
    const int inputs = layer_sizes_[l - 1], units = layer_sizes_[l];
    const double of_layer = variance(first, (inputs + 1) * units, knob("S0", 0.3), knob("NU0", 1));
    for (int i = 0; i <= inputs; ++i, first += units) {
      const double wanted = knob("BOOST", 1) * noise / (l == 1 || i == inputs ? variance(first, units, of_layer, knob("NU", 2)) : of_layer);
      strengths_.segment(first, units).setConstant(std::clamp(wanted, strengths_[first] / 10, strengths_[first] * knob("UP", 10)));
    }
  }
}

}  // namespace hybridfit
