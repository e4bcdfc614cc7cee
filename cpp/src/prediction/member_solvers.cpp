#include "prediction/member_solvers.hpp"

#include <algorithm>
#include <cmath>

#include "prediction/member_mean.hpp"

namespace hybridfit {

MemberSolvers::MemberSolvers(const Ensemble& ensemble)
    : stepping(stepping_of(ensemble.data.integrator, ensemble.data.dt)),
      peaks(ensemble.data.members.size()),
      tables(table_layout(ensemble.equations).size, peaks.size()),
      mean(tables.rows()),
      variance(tables.rows()),
      ensemble_(ensemble),
      dynamics_(ensemble.dynamics_with_factors()),
      sorted_peaks_(peaks.size()) {
  for (int m = 0; m < length(peaks); ++m) {
    solvers.emplace_back(dynamics_[m]);
    numbers.emplace_back(ensemble.equations, ensemble.data.members[m]);
  }
}

void MemberSolvers::begin(int member, const RunView& run) {
  solvers[member].begin({&run, 1}, numbers[member], stepping);
  peaks[member] = 0;
}

void MemberSolvers::drop_runaways() {
  const std::vector<StateScale>& scales = ensemble_.data.structure.scales;
  for (int m = 0; m < length(solvers); ++m)
    for (int i = 0; i < length(scales); ++i)
      peaks[m] = std::max(
          peaks[m], solvers[m].failed(0) ? kInfinity : std::abs(solvers[m].states()[i][0]) / scales[i].size);
  const double limit = runaway_peak(sorted_peaks_ = peaks);
  for (int m = 0; m < length(solvers); ++m)
    for (int l = 0; l < kLanes && peaks[m] > limit; ++l) solvers[m].fail(l);
}

int MemberSolvers::leader() const {
  if (!solvers[ensemble_.data.central_member].failed(0)) return ensemble_.data.central_member;
  const auto found = std::ranges::find_if(solvers, [](const Solver& solver) { return !solver.failed(0); });
  return found == solvers.end() ? -1 : static_cast<int>(found - solvers.begin());
}

void MemberSolvers::survey() {
  left = 0;
  mean.setZero(), variance.setZero();
  for (int m = 0; m < length(solvers); ++m) {
    if (solvers[m].failed(0)) continue;
    const Function& table = dynamics_[m].table;
    const Lanes* frame = solvers[m].evaluate_reported(table);
    auto values = tables.col(left++);
    for (int c = 0; c < table.size(); ++c) values[c] = table.value(frame, c)[0];
    mean += (values - mean) / left;
  }
  for (int m = 0; m < left && left > 1; ++m) variance += (tables.col(m) - mean).cwiseAbs2() / (left - 1);
}

void MemberSolvers::gather_at(const Eigen::VectorXd& states) {
  for (Solver& solver : solvers)
    for (int i = 0; i < states.size() && !solver.failed(0); ++i) solver.set_state(0, i, states[i]);
}

void MemberSolvers::change_coefficients(const Eigen::VectorXd& changes) {
  const std::vector<Parameter>& parameters = ensemble_.data.process.parameters;
  for (int m = 0; m < length(solvers); ++m) {
    for (int k = 0; k < changes.size(); ++k) {
      double value = own_coefficient(ensemble_.equations, ensemble_.data.members[m], k) + changes[k];
      if (k < length(parameters) && changes[k] != 0)
        value =
            std::clamp(value, parameters[k].min.value_or(-kInfinity), parameters[k].max.value_or(kInfinity));
      numbers[m].coefficients[k].setConstant(value);
      solvers[m].set_coefficient(0, k, value);
    }
  }
}

}  // namespace hybridfit
