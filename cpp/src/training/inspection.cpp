#include "training/inspection.hpp"

#include "hybridfit/errors.hpp"
#include "training/boots.hpp"
#include "training/first_guess.hpp"

namespace hybridfit {
namespace {

Unknowns with_extras(const Problem& problem, const BootSetup& boot,
                     const std::vector<Inspection::Extra>& extras, int groups) {
  Random unused{};
  const Unknowns plain = FirstGuess(problem, boot, 1, unused, Team()).unknowns();
  const SampledRun& first = problem.data.runs[0];
  std::vector<Block> blocks = plain.blocks();
  Unknowns::Options options = plain.options();
  for (const auto& [quantity, index, level, logarithmic] : extras) {
    Block& block = blocks.emplace_back(Block{"", quantity, index, level, {logarithmic}});
    if (level == Level::group && options.groups.empty())
      for (int run = 0; run < options.runs; ++run) options.groups.push_back(run % groups);
    if (quantity == Quantity::initial_state) options.initial.at(index) = first.schedule.initial[index];
    if (quantity != Quantity::control) continue;
    const int inputs = length(problem.equations.process.inputs);
    block.index = length(options.controls);
    options.controls.push_back({index >= inputs, index - (index >= inputs) * inputs,
                                first.samples.times.at(1), first.samples.times.at(2)});
  }
  return {problem.equations, plain.base(), blocks, options};
}

}  // namespace

Inspection::Inspection(const Problem& problem, std::uint64_t seed, const std::vector<Extra>& extras,
                       int groups)
    : random_{seed},
      boot_(problem, all_runs(length(problem.data.runs))),
      unknowns_(with_extras(problem, boot_, extras, groups)),
      dynamics_(problem.equations, problem.structure, boot_.blank, unknowns_.extras()),
      values_(first_values(problem.equations, problem.data, unknowns_)),
      scatter_(Vector::Zero(size())) {
  Accuracy accuracy = problem.final_accuracy();
  accuracy.traced = true;
  accuracy.stepping.tolerance = problem.settings().dt ? 0 : 1e-10;
  if (problem.settings().learning == Learning::differential) {
    objective_.emplace(dynamics_, unknowns_, problem.pilot.slopes, boot_.split, nullptr);
  } else if (!problem.cuts.empty() && extras.empty()) {
    segments_.emplace(problem.data, problem.cuts, boot_.split, dynamics_, boot_.blank, accuracy.stepping);
    const Position chain = segments_->position({unknowns_, values_});
    unknowns_ = chain.unknowns, values_ = chain.values, scatter_.setZero(size());
    objective_.emplace(dynamics_, unknowns_, segments_->runs(), segments_->split(), accuracy, nullptr);
    objective_->set_joints({4, 0.5, segments_->anchors(chain)});
  } else {
    objective_.emplace(dynamics_, unknowns_, problem.data.runs, boot_.split, accuracy, nullptr);
  }
  boot_.draw_weights(random_, values_);
  for (int i = 0; i < size(); ++i)
    if (i < unknowns_.weights() || unknowns_.blocks()[unknowns_.block_at(i)].name.empty())
      scatter_[i] = 0.1 * random_.normal();
}

void Inspection::evaluate(const Vector& shift) {
  if (shift.size() != size()) throw Error("The shift must have one entry for each unknown.");
  if (objective_->evaluate(values_ + scatter_ + shift).cost == kInfinity)
    throw TrainingError("The simulation diverges at these weights.");
}

std::pair<Vector, Eigen::MatrixXd> Inspection::linearise(const Vector& shift) {
  evaluate(shift);
  std::vector<double> residuals;
  std::vector<Vector> found;
  Workspace workspace(dynamics_, nullptr);
  for (WeightedBatch& part : objective_->training_batches()) {
    part.batch->differentiate(part.numbers, part.weights.data(), workspace, [&](const JacobianRows& rows) {
      for (int r = 0; r < length(rows.sources); ++r) {
        for (int l = 0; l < part.training_lanes; ++l) {
          const double weight = part.weights[rows.first + r][l];
          if (weight == 0) continue;
          const auto slope = [&](int column) {
            return weight * rows.slopes[column * rows.stride + rows.sources[r]][l];
          };
          residuals.push_back(part.residuals[rows.first + r][l]);
          Vector& row = found.emplace_back(Vector::Zero(size()));
          for (int c = 0; c < unknowns_.weights(); ++c) row[c] = slope(c);
          for (int b = 0; b < length(unknowns_.blocks()); ++b)
            row[unknowns_.position(b, part.runs[l])] =
                slope(part.batch->columns().of_blocks[b]) * part.numbers.slopes[b][l];
          if (const int state = rows.first + r - part.batch->rows() + unknowns_.blocks_at(Level::run);
              segments_ && state >= 0)
            row[unknowns_.first_of_run(part.runs[l] + 1) + state] = part.link_slope;
        }
      }
    });
  }
  Eigen::MatrixXd jacobian(found.size(), size());
  for (int r = 0; r < jacobian.rows(); ++r) jacobian.row(r) = found[r];
  return {Eigen::Map<Vector>(residuals.data(), jacobian.rows()), jacobian};
}

Inspection::Solution Inspection::solve(const Vector& shift, bool exact) {
  evaluate(0 * shift);
  const auto sums = NormalEquations::make(unknowns_, exact);
  objective_->linearise(*sums, random_);
  if (!sums->factorise(shift)) throw TrainingError("The normal equations are not positive definite.");
  Vector step = sums->gradient;
  sums->solve(step);
  return {step, sums->inverse_diagonal(), sums->log_determinant()};
}

double Inspection::iterate() {
  if (!optimiser_) {
    optimiser_.emplace(*objective_, unknowns_.weights() == 0, random_).precisions.setConstant(0.1);
    if (!optimiser_->restart(values_)) throw TrainingError("The simulation diverges at these weights.");
  }
  return optimiser_->rehearse().cost;
}

}  // namespace hybridfit
