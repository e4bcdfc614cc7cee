#include "training/probes.hpp"

#include "hybridfit/errors.hpp"
#include "training/boots.hpp"

namespace hybridfit {
namespace {

class RowCollector final : public RowSink {
 public:
  explicit RowCollector(const Unknowns& unknowns) : unknowns_(unknowns) {}

  void add(const JacobianRows& rows) override {
    const int shared = unknowns_.shared(), fitted = length(unknowns_.starts);
    for (int r = 0; r < length(rows.sources); ++r) {
      for (int l = 0; l < kLanes; ++l) {
        if (rows.weights[r][l] == 0) continue;
        residuals.push_back(rows.residuals[r][l]);
        Vector& row = jacobian.emplace_back(Vector::Zero(unknowns_.size()));
        for (int c = 0; c < shared + fitted; ++c)
          row[c < shared ? c : c + block->roles()[l].train * fitted] =
              rows.weights[r][l] * rows.slopes[c * rows.stride + rows.sources[r]][l];
      }
    }
  }

  const Block* block = nullptr;
  std::vector<double> residuals;
  std::vector<Vector> jacobian;

 private:
  const Unknowns& unknowns_;
};

}  // namespace

Probe::Probe(const Problem& problem, std::uint64_t seed)
    : random_{seed},
      boot_(problem, all_runs(length(problem.data.runs))),
      dynamics_(problem.equations, problem.structure, boot_.blank),
      unknowns_(problem.unknowns(boot_.split)),
      values_(first_values(problem.equations, problem.data, unknowns_, boot_.split,
                           problem.pilot.scanned_parameters)) {
  Accuracy accuracy = problem.final_accuracy();
  accuracy.traced = true;
  accuracy.stepping.tolerance = problem.settings().dt ? 0 : 1e-10;
  if (problem.settings().learning == Learning::differential) {
    objective_.emplace(dynamics_, unknowns_, problem.pilot.comparisons, boot_.split, nullptr);
  } else {
    objective_.emplace(dynamics_, unknowns_, problem.data.runs, boot_.split, accuracy, nullptr);
  }
  boot_.draw_weights(random_, values_);
}

std::pair<Vector, Eigen::MatrixXd> Probe::linearise(const Vector& shift) {
  if (shift.size() != size()) throw Error("The shift must have one entry for each unknown.");
  Vector values = values_ + shift;
  for (double& weight : values.head(unknowns_.weights)) weight += 0.1 * random_.normal();
  if (objective_->evaluate(values).train == kInfinity)
    throw TrainingError("The simulation diverges at these weights.");
  RowCollector rows(unknowns_);
  objective_->linearise(rows, [&](const Block& block) { rows.block = &block; });
  Eigen::MatrixXd jacobian(rows.jacobian.size(), size());
  for (int r = 0; r < jacobian.rows(); ++r) jacobian.row(r) = rows.jacobian[r];
  return {Eigen::Map<Vector>(rows.residuals.data(), jacobian.rows()), jacobian};
}

double Probe::iterate() {
  if (!optimiser_) {
    optimiser_.emplace(*objective_, WeightDecay(boot_.layer_sizes, size(), 0.1), unknowns_.weights == 0,
                       random_);
    if (!optimiser_->restart(values_)) throw TrainingError("The simulation diverges at these weights.");
  }
  return optimiser_->rehearse().train;
}

}  // namespace hybridfit
