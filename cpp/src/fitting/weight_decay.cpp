#include "fitting/weight_decay.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "support/knob.hpp"

namespace hybridfit {

WeightDecay::WeightDecay(const std::vector<int>& sizes, double strength) {
  int first = 0;
  for (int l = 1; l < length(sizes); ++l) {
    layers_.push_back({length(fans_), sizes[l - 1] + 1, Eigen::MatrixXd::Identity(sizes[l], sizes[l])});
    for (int i = 0; i <= sizes[l - 1]; ++i, first += sizes[l]) fans_.push_back({first, strength * layers_.back().shape});
  }
  strengths_.assign(fans_.size(), strength);
}

void WeightDecay::apply(const Vector& values, Vector& result) const {
  result.setZero(values.size());
  for (const auto& [first, block] : fans_) result.segment(first, block.rows()) = block.lazyProduct(values.segment(first, block.rows()));
}

double WeightDecay::determined(int fan, const Eigen::MatrixXd& inverse, double damping) const {
  const double decided = static_cast<double>(inverse.rows()) - fans_[fan].values.cwiseProduct(inverse).sum() - damping * inverse.trace();
  return decided > 0 ? decided : 0;
}

void WeightDecay::update(const Vector& values, const std::vector<DiagonalBlock>& inverse, double damping, double cost, double samples) {
  std::vector<double> decided;
  double freedom = samples;
  for (int f = 0; f < length(fans_); ++f) freedom -= decided.emplace_back(determined(f, inverse[f].values, damping));
  const double noise = knob("BOOST", 1) * cost / std::max(freedom, 0.1 * samples);
  const double nu = knob("NU", 2), nu0 = knob("NU0", 1), rate = knob("RATE", 10), s0 = knob("S0", 0.3);

  for (int l = 0; l < length(layers_); ++l) {
    LayerPrior& layer = layers_[l];
    const int units = static_cast<int>(layer.shape.rows()), first = layer.first_fan, last = first + layer.fans;
    const int kind = l + 1 == length(layers_) ? 4 : l == 0 ? 1 : 2;
    const auto fan = [&](int f) { return values.segment(fans_[f].first, units); };
    const bool full = static_cast<int>(knob("FULL", 4)) & kind, diagonal = static_cast<int>(knob("DIAG", 0)) & kind;
    if (full || diagonal) {
      Eigen::MatrixXd scatter = Eigen::MatrixXd::Zero(units, units);
      for (int f = first; f < last; ++f) scatter += strengths_[f] * (fan(f) * fan(f).transpose() + knob("KAPPA", 1) * noise * inverse[f].values);
      if (diagonal) scatter = Eigen::MatrixXd(scatter.diagonal().asDiagonal());
      const double shrink = full ? knob("SHRINK", 0.05) : knob("DSHRINK", 0.1);
      scatter *= (1 - shrink) * units / scatter.trace();
      scatter.diagonal().array() += shrink;
      if (scatter.allFinite()) layer.shape = scatter.llt().solve(Eigen::MatrixXd::Identity(units, units));
    }

    const auto squares = [&](int f) { return fan(f).dot(layer.shape.lazyProduct(fan(f))); };
    double all_squares = nu0 * s0, all_decided = nu0;
    for (int f = first; f < last; ++f) all_squares += squares(f), all_decided += decided[f];
    const double usual = all_squares / all_decided;
    for (int f = first; f < last; ++f) {
      const bool own = (static_cast<int>(knob("ARD", 1)) & kind) || f + 1 == last;
      const double variance = own ? (squares(f) + nu * usual) / (decided[f] + nu) : usual;
      strengths_[f] = std::clamp(noise / variance, strengths_[f] / rate, strengths_[f] * rate);
      fans_[f].values = strengths_[f] * layer.shape;
    }
  }
}

}  // namespace hybridfit
