#include "training/uncertainty.hpp"

#include <algorithm>
#include <cmath>

#include "model/first_samples.hpp"
#include "support/statistics.hpp"
#include "training/group_fits.hpp"

namespace hybridfit {
namespace {

/// The covariance of the shared blocks' unknowns, for residuals of variance 1.
class SharedCovariance {
 public:
  SharedCovariance(Objective& objective, const Vector& precisions)
      : unknowns_(objective.unknowns()), sums_(NormalEquations::make(unknowns_, true)) {
    Random unused{};
    objective.linearise(*sums_, unused);
    // A ridge far below each diagonal keeps the rest defined where some combination is not.
    ridge_ = 1e-12 * sums_->curvature_diagonal().array() + 1e-200;
    matrix = with(precisions);
    if (!matrix.allFinite()) return;
    freedom =
        objective.samples() - (1 - (precisions + ridge_).array() * sums_->inverse_diagonal().array()).sum();

    // What the ridge or the weight decay holds in place, the data does not determine.
    Vector weaker = precisions;
    weaker.head(unknowns_.weights()) /= 100;
    const Vector loose =
        unknowns_.weights() > 0 ? Vector(with(weaker).diagonal()) : Vector(matrix.diagonal());
    for (int b = 0; b < matrix.rows(); ++b)
      determined.push_back(ridge_[unknowns_.position(b)] * matrix(b, b) < 1e-3 &&
                           !(loose[b] > 25 * matrix(b, b)));
    if (unknowns_.weights() > 0 && unknowns_.has_groupings()) sums_->factorise(precisions + ridge_);
  }

  /// Multiplies by the covariance of all unknowns.
  void solve(Vector& vector) const { sums_->solve(vector); }

  Eigen::MatrixXd matrix;
  std::vector<bool> determined;
  double freedom = 0;  ///< the samples less the unknowns that they decide

 private:
  Eigen::MatrixXd with(const Vector& precisions) {
    const int count = unknowns_.blocks_at(Level::shared);
    Eigen::MatrixXd found = Eigen::MatrixXd::Constant(count, count, kMissing);
    if (!sums_->factorise(precisions + ridge_)) return found;
    for (int b = 0; b < count; ++b) {
      Vector column = Vector::Unit(unknowns_.size(), unknowns_.position(b));
      sums_->solve(column);
      found.col(b) = column.segment(unknowns_.weights(), count);
    }
    return found;
  }

  const Unknowns& unknowns_;
  std::unique_ptr<NormalEquations> sums_;
  Vector ridge_;
};

/// Chance alone gives a correlation of 1 / sqrt(samples).
double dependence(const Objective& objective) {
  return dependence_of(objective.serial_correlation() - 1 / std::sqrt(objective.samples()), 0.9);
}

/// The constant and the relative part that come nearest to the noise of an output with a sigma.
void describe_shape(const Objective& objective, const LearnedNoise& learned, int output, Noise& noise) {
  Moments squares, variances;
  double products = 0;
  for (const Observation& each : objective.observations()) {
    if (each.output != output) continue;
    const double gap = square(each.value) - squares.mean;
    squares.add(square(each.value)), variances.add(learned.variance(each));
    products += gap * (learned.variance(each) - variances.mean);
  }
  if (variances.count == 0) return;
  const double slope = squares.squares > 0 ? std::max(products / squares.squares, 0.0) : 0;
  noise.relative = std::sqrt(slope);
  noise.constant = std::sqrt(std::max(variances.mean - slope * squares.mean, 1e-12 * variances.mean));
}

void note_only_samples(const Problem& problem, Variation& variation) {
  const Schedule& run = problem.data.runs[problem.boots[0].train[0]].schedule;
  for (int i = 0; i < length(variation.initial); ++i)
    if (variation.initial[i].estimated && starts_from_sample(problem.equations, run, i))
      variation.initial[i].only_sample = run.first_samples[problem.equations.measuring_outputs[i]];
}

}  // namespace

Member described_member(const Problem& problem, Objective& objective, const Vector& values,
                        const Priors& priors) {
  const Unknowns& unknowns = objective.unknowns();
  const int parameters = length(unknowns.base().parameters),
            size = parameters + problem.equations.state_count();
  Member member = unknowns.member(values);
  describe_groups(problem, unknowns, values, member);
  Variation& variation = member.variation;
  const std::optional<LearnedNoise>& noise = priors.learned_noise();
  const bool learned = noise && !noise->outputs().empty() && objective.simulates();
  if (learned) {
    variation.noise = noise->outputs();
    variation.outlier_share = noise->outlier_share();
    variation.runs = length(problem.boots[0].train);
    for (int o = 0; o < length(variation.noise); ++o)
      if (!problem.equations.process.outputs[o].sigma.empty())
        describe_shape(objective, *noise, o, variation.noise[o]);
    priors.spreads().describe(values, problem.equations.state_count(), variation);
    if (variation.runs == 1) note_only_samples(problem, variation);
    if (unknowns.weights() == 0) variation.covariance.assign(size * size, 0);
  }
  if ((parameters == 0 && unknowns.weights() > 0) || unknowns.blocks_at(Level::shared) == 0 ||
      std::isinf(objective.evaluate(values).cost))
    return member;

  const double cost = objective.weigh(priors.noise());
  const SharedCovariance found(objective, priors.precisions(unknowns));
  if (found.freedom < 0.5) return member;
  const double unit = learned ? noise->unit() * dependence(objective) : cost / found.freedom;
  const std::vector<Block>& blocks = unknowns.blocks();
  const auto slope = [&](int b) {
    return blocks[b].transform.logarithmic ? unknowns.value(b, values) : blocks[b].transform.scale;
  };
  const auto covariance = [&](int a, int b) { return unit * found.matrix(a, b) * slope(a) * slope(b); };
  for (int p = 0; p < parameters; ++p) {
    member.parameter_errors[p] = found.determined[p] ? std::sqrt(covariance(p, p)) : kMissing;
    // Satterthwaite: the part that comes from the spread between runs is known no better than their number
    // allows.
    const double runs = static_cast<double>(variation.runs);
    const double of_runs =
        learned && variation.parameters[p] > 0
            ? std::min(square(variation.parameters[p] * member.parameters[p]) / runs / covariance(p, p), 1.0)
            : 0;
    member.parameter_freedom.push_back(
        1 / (square(of_runs) / std::max(runs - 1, 1.0) + square(1 - of_runs) / found.freedom));
  }
  const auto place = [&](int b) { return blocks[b].index + (b < parameters ? 0 : parameters); };
  for (int a = 0; a < found.matrix.rows() && learned && unknowns.weights() == 0; ++a)
    for (int b = 0; b < found.matrix.rows(); ++b)
      variation.covariance[place(a) * size + place(b)] = covariance(a, b);
  const auto solve = [&](Vector& vector) { found.solve(vector), vector *= unit; };
  if (found.matrix.allFinite()) describe_group_errors(problem, unknowns, values, solve, place, member);
  return member;
}

}  // namespace hybridfit
