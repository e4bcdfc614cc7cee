#include "fitting/weight_decay.hpp"

#include <algorithm>

namespace hybridfit {

WeightDecay::WeightDecay(const std::vector<int>& layer_sizes, int unknowns, double strength, bool adapts)
    : layer_sizes_(layer_sizes),
      strengths_(Vector::Zero(unknowns)),
      adapts_(adapts && !layer_sizes.empty()),
      caution_(std::max(1.0, static_cast<double>(weight_count(layer_sizes)) / 128)) {
  strengths_.head(weight_count(layer_sizes)).setConstant(strength * caution_);
}

void WeightDecay::update(const Vector& values, const Vector& determined, double cost, double samples,
                         double correlation) {
  // Residuals that follow their neighbours, as those of real processes do, are less evidence than their
  // number.
  const double following = std::clamp(correlation, 0.0, 0.5);
  const double noise = caution_ * cost / std::max(samples - determined.sum(), 0.1 * samples) *
                       (1 + following) / (1 - following);
  // Where the network explains plenty of data down to white noise, large output weights on gently curved
  // units extrapolate best. Elsewhere they let it run away.
  const double plenty = std::min(samples / (8.0 * static_cast<double>(weight_count(layer_sizes_))), 1.0);
  const double output_freedom = 1 + 9 * plenty * plenty * std::max(1 - following / 0.2, 0.0);

  // The variance of some weights, leaning on `usual` as if `extra` more weights of that size had been seen.
  const auto variance = [&](int first, int count, double usual, double extra) {
    return (values.segment(first, count).squaredNorm() + extra * usual) /
           (determined.segment(first, count).sum() + extra);
  };
  int first = 0;
  for (int l = 1; l < length(layer_sizes_); ++l) {
    const int inputs = layer_sizes_[l - 1], units = layer_sizes_[l];
    const double of_layer = variance(first, (inputs + 1) * units, 0.3, 1);
    const double freedom = l > 1 && l + 1 == length(layer_sizes_) ? output_freedom : 1;
    for (int i = 0; i <= inputs; ++i, first += units) {
      const double wanted =
          noise / (freedom * (l == 1 || i == inputs ? variance(first, units, of_layer, 2) : of_layer));
      // It grows slowly, or the large errors of the first updates would flatten the network for good.
      strengths_.segment(first, units)
          .setConstant(std::clamp(wanted, strengths_[first] / 10, strengths_[first] * 3));
    }
  }
}

}  // namespace hybridfit
