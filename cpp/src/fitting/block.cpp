#include "fitting/block.hpp"

#include "support/statistics.hpp"

namespace hybridfit {

Block::Block(const Dynamics& dynamics, std::vector<Role> roles, int rows, int series)
    : dynamics_(dynamics),
      columns_(dynamics.weight_count + length(dynamics.equations.process.parameters) +
               length(dynamics.equations.fitted_states)),
      roles_(std::move(roles)),
      series_(series) {
  for (int l = 0; l < length(roles_); ++l) train_[l] = roles_[l].train >= 0, valid_[l] = roles_[l].valid;
  for (LaneBuffer* buffer : {&targets_, &weights_, &residuals_}) room(*buffer, rows);
}

void Block::add_target(int row, int lane, double value, double sigma) {
  double &mean = targets_[row][lane], &precision = weights_[row][lane];
  const double added = roles_[lane].share / square(sigma), gap = value - mean;
  scatter_[lane] += square(gap) * added * (precision / (precision + added));
  precision += added;
  mean += gap * (added / precision);
  counts_.train += roles_[lane].share * train_[lane];
  counts_.valid += roles_[lane].share * valid_[lane];
}

void Block::finish_targets() {
  for (Lanes& weight : weights_) weight = weight.sqrt();
}

Costs Block::total(const Lanes& squares) const {
  const Lanes sums = (squares == squares).select(squares + scatter_, Lanes::Constant(kInfinity));
  return {choose(train_, sums, Lanes::Zero()).sum(), choose(valid_, sums, Lanes::Zero()).sum()};
}

std::pair<double, double> Block::serial_products() const {
  Lanes products = Lanes::Zero(), squares = Lanes::Zero();
  for (int first = 0; first < series_; ++first) {
    Lanes last = Lanes::Zero();
    for (int row = first; row < rows(); row += series_) {
      products += residuals_[row] * last;
      squares += residuals_[row].square();
      last = choose(weights_[row], residuals_[row], last);
    }
  }
  return {choose(train_, products, Lanes::Zero()).sum(), choose(train_, squares, Lanes::Zero()).sum()};
}

bool Block::has_training_rows(int first, int count) const {
  for (int row = first; row < first + count; ++row)
    if (any(weights_[row] * train_)) return true;
  return false;
}

void Block::send(int first_row, const Lanes* slopes, int stride, std::span<const int> sources,
                 Workspace& workspace, RowSink& sink) const {
  Lanes* weights = room(workspace.weights, sources.size());
  for (int r = 0; r < length(sources); ++r) weights[r] = weights_[first_row + r] * train_;
  sink.add({slopes, stride, sources, weights, &residuals_[first_row]});
}

void Block::differentiate(const Function& function, const Lanes* record, const Point& point,
                          Workspace& workspace, Lanes* slopes) const {
  const int size = function.size(), fitted = length(dynamics_.equations.fitted_states);
  Lanes* identity = room(workspace.seeds, size * size);
  clear(identity, size * size);
  for (int i = 0; i < size; ++i) identity[i * size + i].setOnes();
  workspace.sweep.begin(point.coefficients.weights, size, slopes);
  workspace.sweep.pull_values(function, record, identity);
  workspace.sweep.finish();
  convert_parameter_slopes(point, size, slopes);
  clear(slopes + (columns_ - fitted) * size, fitted * size);
}

void Block::convert_parameter_slopes(const Point& point, int directions, Lanes* slopes) const {
  Lanes* column = slopes + dynamics_.weight_count * directions;
  for (const double slope : point.parameter_slopes)
    for (int d = 0; d < directions; ++d) *column++ *= slope;
}

}  // namespace hybridfit
