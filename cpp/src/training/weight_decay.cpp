#include "training/weight_decay.hpp"

#include <algorithm>

#include "support/statistics.hpp"

namespace hybridfit {

WeightDecay::WeightDecay(const std::vector<int>& layer_sizes, const Strategy& strategy)
    : layer_sizes_(layer_sizes), strategy_(&strategy) {
  const long weights = weight_count(layer_sizes);
  caution_ = strategy.converging_weights > 0
                 ? std::max(1.0, static_cast<double>(weights) / strategy.converging_weights)
                 : 1;
  strengths_.setConstant(weights, strategy.first_decay * caution_);
}

void WeightDecay::adapt(LevenbergMarquardt& optimiser, const Vector& determined) {
  const Vector& values = optimiser.values();
  const double samples = optimiser.objective().samples();
  const double correlation = std::max(optimiser.objective().serial_correlation(), 0.0);
  const double noise = caution_ * optimiser.evaluation().cost /
                       std::max(samples - determined.sum(), 0.1 * samples) *
                       dependence_of(correlation, strategy_->most_correlation);
  // Plenty is eight samples for each weight, and noise is no longer white at a correlation of 0.2.
  // Where runs have their own unknowns, white residuals are not the network's doing.
  const Unknowns& unknowns = optimiser.objective().unknowns();
  const bool runs_alike = unknowns.shared() == unknowns.size();
  const double plenty = runs_alike * std::min(samples / (8.0 * static_cast<double>(strengths_.size())), 1.0);
  const double output_freedom =
      1 + strategy_->output_freedom * plenty * plenty * std::max(1 - correlation / 0.2, 0.0);

  // The variance of some weights, leaning on `usual` as if `extra` more weights of that size had been seen.
  const auto variance = [&](int first, int count, double usual, double extra) {
    return (values.segment(first, count).squaredNorm() + extra * usual) /
           (determined.segment(first, count).sum() + extra);
  };
  int first = 0;
  for (int l = 1; l < length(layer_sizes_); ++l) {
    const int inputs = layer_sizes_[l - 1], units = layer_sizes_[l];
    const double of_layer = variance(first, (inputs + 1) * units, strategy_->usual_weight_variance, 1);
    const double freedom = l > 1 && l + 1 == length(layer_sizes_) ? output_freedom : 1;
    for (int i = 0; i <= inputs; ++i, first += units) {
      const double wanted =
          noise / (freedom * (l == 1 || i == inputs ? variance(first, units, of_layer, 2) : of_layer));
      strengths_.segment(first, units)
          .setConstant(std::clamp(std::min(wanted, most), strengths_[first] / 10,
                                  strengths_[first] * strategy_->decay_growth));
    }
  }
  optimiser.precisions.head(strengths_.size()) = strengths_;
}

}  // namespace hybridfit
