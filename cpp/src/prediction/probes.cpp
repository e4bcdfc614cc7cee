#include "prediction/probes.hpp"

#include <algorithm>
#include <cmath>

#include "prediction/run_prior.hpp"

namespace hybridfit {

Probes::Probes(const Ensemble& ensemble, MemberSolvers& members)
    : dynamics_(ensemble.dynamics_with_factors()[ensemble.data.central_member]),
      members_(members),
      central_(ensemble.data.central_member),
      states_(ensemble.equations.state_count()),
      moved_(1 + coordinate_count(ensemble.equations), -1),
      steps_(Eigen::VectorXd::Zero(length(moved_) - 1)),
      base_(table_layout(ensemble.equations).terms),
      slopes_(steps_.size(), base_.size()),
      transition_(states_, steps_.size()),
      first_numbers_(members.numbers[central_]) {
  extra_.reserve(length(moved_) / kLanes);
  while (length(extra_) < length(moved_) / kLanes) extra_.emplace_back(dynamics_);
}

Solver& Probes::solver_of(int copy) const {
  return copy + 1 < kLanes ? members_.solvers[central_] : extra_[(copy + 1) / kLanes - 1];
}

void Probes::assign(const Eigen::VectorXd& steps) {
  steps_ = steps;
  count_ = 0;
  for (int c = 0; c < steps_.size(); ++c)
    if (steps_[c] != 0) moved_[++count_] = c;
  count_ += count_ > 0;
}

void Probes::set_coefficients(int copy) {
  const LaneBuffer& coefficients = members_.numbers[central_].coefficients;
  for (int k = 0; k < length(coefficients); ++k)
    solver_of(copy).set_coefficient(lane_of(copy), k,
                                    coefficients[k][0] + (moved_[copy] == states_ + k) * steps_[states_ + k]);
}

void Probes::begin(const RunView& run, const Eigen::VectorXd& steps) {
  assign(steps);
  for (int i = 0; i < states_; ++i) base_[i] = members_.solvers[central_].states()[i][0];
  std::array<RunView, kLanes> runs;
  runs.fill(run);
  for (int first = -1; first < count_; first += kLanes) {
    first_numbers_ = members_.numbers[central_];
    const int lanes = std::min(kLanes, count_ - first);
    for (int copy = std::max(first, 1); copy < first + lanes; ++copy) {
      const int c = moved_[copy];
      if (c < states_)
        first_numbers_.initial[c][lane_of(copy)] = base_[c] + steps_[c];
      else
        first_numbers_.coefficients[c - states_][lane_of(copy)] += steps_[c];
    }
    solver_of(first).begin(std::span(runs).first(lanes), first_numbers_, members_.stepping);
  }
}

void Probes::stop() {
  for (int copy = 0; copy < count_; ++copy) solver_of(copy).fail(lane_of(copy));
  count_ = 0;
  steps_.setZero();
}

void Probes::seed(const Eigen::VectorXd& steps) {
  stop();
  const int leader = members_.leader();
  if (leader < 0) return;
  assign(steps);
  for (int copy = 0; copy < count_; ++copy) {
    Solver& solver = solver_of(copy);
    solver.copy_lane(lane_of(copy), members_.solvers[leader]);
    set_coefficients(copy);
    if (const int c = moved_[copy]; c >= 0 && c < states_)
      solver.set_state(lane_of(copy), c, solver.states()[c][lane_of(copy)] + steps_[c]);
  }
}

const Eigen::MatrixXd& Probes::slopes() {
  const Function& table = dynamics_.table;
  slopes_.setZero();
  slopes_.topLeftCorner(states_, states_).setIdentity();
  const Lanes* frame = nullptr;
  for (int copy = 0; copy < count_ && !lost(); ++copy) {
    const int lane = lane_of(copy), c = moved_[copy];
    if (copy == 0 || lane == 0) frame = solver_of(copy).evaluate(table);
    for (int column = 0; column < base_.size() && !solver_of(copy).failed(lane); ++column) {
      const double value = table.value(frame, column)[lane];
      if (copy == 0) {
        base_[column] = value;
      } else if (std::isfinite(value - base_[column])) {
        slopes_(c, column) = (value - base_[column]) / steps_[c];
      }
    }
  }
  return slopes_;
}

const Eigen::MatrixXd& Probes::transition() { return transition_ = slopes().leftCols(states_).transpose(); }

void Probes::save(std::vector<double>& memory) const {
  memory.insert(memory.end(), steps_.begin(), steps_.end());
  for (int copy = 0; copy < length(moved_); ++copy) solver_of(copy).save(lane_of(copy), memory);
}

const double* Probes::restore(const RunView& run, const double* memory) {
  std::copy_n(memory, steps_.size(), steps_.begin());
  memory += steps_.size();
  assign(steps_);
  for (Solver& solver : extra_) solver.redirect(run);
  for (int copy = 0; copy < length(moved_); ++copy) {
    memory = solver_of(copy).restore(lane_of(copy), memory);
    set_coefficients(copy);
  }
  return memory;
}

}  // namespace hybridfit
