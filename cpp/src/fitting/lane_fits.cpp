#include "fitting/lane_fits.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "fitting/levenberg_marquardt.hpp"

namespace hybridfit {
namespace {

/// Of any unknown in one step: a decade, on a logarithmic scale.
constexpr double kLongestStep = 2.3;
constexpr std::size_t kLaneTraceBytes = 8 << 20;

}  // namespace

LaneFits::LaneFits(const Dynamics& dynamics, const Unknowns& unknowns, std::span<const SampledRun> runs,
                   const Stepping& stepping, const Team& team)
    : unknowns_(unknowns),
      workspace_(dynamics, &team),
      lower_(length(unknowns.blocks())),
      upper_(lower_.size()) {
  for (const SampledRun& run : runs) {
    batches_.emplace_back(dynamics, unknowns, std::vector<RunView>(kLanes, {&run.schedule, &run.corners}),
                          stepping, kLaneTraceBytes);
    std::vector<Target>& targets = targets_.emplace_back();
    for (const Sample& sample : run.samples.values)
      if (sample.initial_state < 0)
        targets.push_back({&sample, sample.time * dynamics.outputs.size() + sample.output});
  }
  for (int b = 0; b < lower_.size(); ++b) std::tie(lower_[b], upper_[b]) = unknowns.bounds(b);
  numbers_.typical_initial = unknowns.base().initial;
}

Lanes LaneFits::try_all(const Lanes& ceilings) {
  Vector values(unknowns_.size());
  for (int l = 0; l < kLanes; ++l) values.segment(unknowns_.first_of_run(l), lower_.size()) = fits_[l].trial;
  unknowns_.decode(values, counting(kLanes), numbers_);
  Lanes costs = Lanes::Zero();
  for (int run = 0; run < length(batches_); ++run) {
    auto next = targets_[run].begin();
    batches_[run].evaluate(numbers_, workspace_, [&](int rows) {
      for (; next != targets_[run].end() && next->row < rows; ++next)
        costs += next->residual(batches_[run].values()[next->row]).square();
      // A lost trial must not hold the others up.
      for (int l = 0; l < kLanes; ++l)
        if (!(costs[l] < ceilings[l])) costs[l] = kInfinity, workspace_.solver.fail(l);
      return costs.minCoeff() < kInfinity;
    });
  }
  return costs;
}

void LaneFits::advance() {
  Lanes before;
  for (int l = 0; l < kLanes; ++l) before[l] = fits_[l].cost;
  const Lanes costs = try_all(before), gained = (costs < before).cast<double>();
  if (any(gained)) linearise(gained);
  for (int l = 0; l < kLanes; ++l) {
    Fit& fit = fits_[l];
    if (gained[l] == 0) {
      fit.damping *= 5;
    } else {
      fit.damping = std::isinf(fit.cost)
                        ? 1e-3 * fit.curvature.diagonal().maxCoeff()
                        : fit.damping * damping_change(fit.cost - costs[l], fit.expected_gain);
      fit.values = fit.trial, fit.cost = costs[l];
    }
    if (fit.cost < kInfinity) choose_trial(fit);
  }
}

void LaneFits::linearise(const Lanes& lanes) {
  const int size = static_cast<int>(lower_.size());
  LaneBuffer gradient(size, Lanes::Zero()), curvature(size * size, Lanes::Zero()), row(size);
  for (int run = 0; run < length(batches_); ++run) {
    TrajectoryBatch& batch = batches_[run];
    auto next = targets_[run].begin();
    batch.differentiate(
        numbers_, LaneBuffer(batch.rows(), lanes).data(), workspace_, [&](const JacobianRows& rows) {
          for (; next != targets_[run].end() && next->row < rows.first + length(rows.sources); ++next) {
            const Lanes residual = next->residual(batch.values()[next->row]);
            const Lanes chain = choose(next->sample->censored ? residual : lanes,
                                       Lanes::Constant(1 / next->sample->sigma), Lanes::Zero());
            for (int b = 0; b < size; ++b) {
              row[b] = chain * numbers_.slopes[b] *
                       rows.slopes[batch.columns().of_blocks[b] * rows.stride +
                                   rows.sources[next->row - rows.first]];
              gradient[b] += row[b] * residual;
              for (int c = 0; c <= b; ++c) curvature[b * size + c] += row[b] * row[c];
            }
          }
        });
  }
  for (int l = 0; l < kLanes; ++l) {
    if (lanes[l] == 0) continue;
    fits_[l].gradient = Vector::NullaryExpr(size, [&](Eigen::Index b) { return gradient[b][l]; });
    fits_[l].curvature = Eigen::MatrixXd::NullaryExpr(
        size, size, [&](Eigen::Index b, Eigen::Index c) { return curvature[b * size + c][l]; });
  }
}

void LaneFits::choose_trial(Fit& fit) const {
  // An unknown that presses against its bound takes no part in the step.
  const auto pressed = (fit.values.array() <= lower_.array() && fit.gradient.array() > 0) ||
                       (fit.values.array() >= upper_.array() && fit.gradient.array() < 0);
  const Vector gradient = pressed.select(0, fit.gradient.array());
  fit.damping = std::max(fit.damping, 1e-14 * fit.curvature.diagonal().maxCoeff() + 1e-300);
  for (int attempt = 0; attempt < 40; ++attempt, fit.damping *= 4) {
    Eigen::MatrixXd factor = fit.curvature;
    factor.diagonal().array() += pressed.cast<double>() * 1e100 + fit.damping;
    const Vector step = Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(factor).solve(gradient);
    if (!step.allFinite() || step.cwiseAbs().maxCoeff() > kLongestStep) continue;
    fit.trial = (fit.values - step).cwiseMax(lower_).cwiseMin(upper_);
    fit.expected_gain = step.dot(gradient + fit.damping * step);
    return;
  }
}

}  // namespace hybridfit
