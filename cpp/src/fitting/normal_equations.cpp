#include "fitting/normal_equations.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cstring>
#include <deque>

#include "support/random.hpp"

namespace hybridfit {
namespace {

template <class Real>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;

/// One block's share. Its columns are the shared unknowns, then each fitted start in each lane.
template <class Real>
class Share final : public RowSink {
 public:
  explicit Share(const Unknowns& unknowns)
      : shared_(unknowns.shared()),
        fitted_(length(unknowns.starts)),
        columns_(shared_ + fitted_ * kLanes),
        curvature(columns_, columns_) {}

  /// With `fold`, all rows are added up in `slots` lane vectors; otherwise that many are multiplied out at a
  /// time. Only the first `lanes` hold training runs.
  void begin(int slots, int lanes, bool fold, std::uint64_t seed) {
    slots_ = slots;
    lanes_ = lanes;
    fold_ = fold;
    used_ = 0;
    random_ = {seed};
    buffer_.assign(static_cast<std::size_t>(slots) * columns_, Row::Zero());
    gradient.assign(shared_ + fitted_, Lanes::Zero());
    curvature.template triangularView<Eigen::Lower>().setZero();
  }

  HYBRIDFIT_KERNEL void add(const JacobianRows& rows) override {
    if (!fold_ && used_ + length(rows.sources) > slots_) {
      multiply_out();
      std::ranges::fill(buffer_, Row::Zero());
    }
    live_.clear();
    for (int r = 0; r < length(rows.sources); ++r) {
      if (!any(rows.weights[r])) continue;
      Lanes signs = Lanes::Ones();
      for (std::uint64_t l = 0, bits = fold_ ? random_.bits() : 0; l < kLanes; ++l)
        signs[l] -= 2 * ((bits >> l) & 1);
      live_.push_back({rows.weights[r] * signs,
                       choose(rows.weights[r], rows.residuals[r] * signs, Lanes::Zero()), rows.sources[r],
                       used_++ % slots_});
    }
    for (int c = 0; c < shared_ + fitted_; ++c) {
      const Lanes* slopes = rows.slopes + c * rows.stride;
      Lanes sum = gradient[c];
      for (const Live& row : live_) {
        const Lanes entry = choose(row.weight, slopes[row.source] * row.weight, Lanes::Zero());
        sum += entry * row.residual;
        if (c < shared_) {
          buffer_[c * slots_ + row.slot] += entry.cast<Real>();
        } else {
          for (int l = 0; l < kLanes; ++l)
            buffer_[column(c - shared_, l) * slots_ + row.slot][l] += static_cast<Real>(entry[l]);
        }
      }
      gradient[c] = sum;
    }
  }

  [[gnu::noinline]] void multiply_out() {
    Eigen::Map<Matrix<Real>> rows(buffer_.data()->data(), slots_ * kLanes, columns_);
    const int filled = std::min(used_, slots_);
    // Close the gaps of the idle lanes. Each copy's tail is overwritten by the next.
    for (int c = 0; c < columns_ && lanes_ < kLanes; ++c)
      for (int slot = 1; slot < filled; ++slot)
        std::memmove(&rows(slot * lanes_, c), &rows(slot * kLanes, c), sizeof(Row));
    if (filled > 0)
      curvature.template selfadjointView<Eigen::Lower>().rankUpdate(
          rows.topRows(filled * lanes_).transpose());
    used_ = 0;
  }

  int column(int start, int lane) const { return shared_ + lane * fitted_ + start; }

 private:
  using Row = Eigen::Array<Real, kLanes, 1>;
  struct Live {
    Lanes weight, residual;
    int source, slot;
  };

  int shared_, fitted_, columns_;
  int slots_ = 0, lanes_ = 0, used_ = 0;
  bool fold_ = false;
  Random random_{};
  std::vector<Row> buffer_;
  std::vector<Live> live_;

 public:
  Matrix<Real> curvature;
  LaneBuffer gradient;
};

template <class Real>
class Sums final : public NormalEquations {
 public:
  Sums(const Unknowns& unknowns, bool exact)
      : unknowns_(unknowns),
        exact_(exact),
        curvature_(unknowns.size(), unknowns.size()),
        factor_(curvature_.rows(), curvature_.cols()) {}

  void reset(int seats, long rows) override {
    while (length(shares_) < seats) shares_.emplace_back(unknowns_);
    gradient.setZero(unknowns_.size());
    curvature_.template triangularView<Eigen::Lower>().setZero();
    const double wanted = std::max(2.0 * unknowns_.size(), 600.0) / kLanes;
    kept_share_ =
        exact_ || unknowns_.runs * length(unknowns_.starts) > 0 ? 1 : wanted / static_cast<double>(rows);
  }

  void take(int seat, Block& block, const Point& point, Workspace& workspace, std::uint64_t seed) override {
    const bool fold = kept_share_ < 0.7;
    Share<Real>& share = shares_[seat];

    share.begin(fold ? static_cast<int>(std::ceil(kept_share_ * block.rows()))
                     : std::min(block.rows(), std::max(96, block.widest_group())),
                block.training_lanes(), fold, seed);
    block.linearise(point, workspace, share);

    share.multiply_out();
  }

  void collect(int seat, const Block& block) override {
    const Share<Real>& share = shares_[seat];
    const int shared = unknowns_.shared(), fitted = length(unknowns_.starts);
    for (int c = 0; c < shared; ++c) {
      gradient[c] += share.gradient[c].sum();
      curvature_.col(c).segment(c, shared - c) += share.curvature.col(c).segment(c, shared - c);
    }
    for (int l = 0; l < length(block.roles()) && fitted > 0; ++l) {
      if (block.roles()[l].train < 0) continue;
      const int own = share.column(0, l), global = shared + block.roles()[l].train * fitted;
      for (int j = 0; j < fitted; ++j) gradient[global + j] += share.gradient[shared + j][l];
      curvature_.block(global, 0, fitted, shared) += share.curvature.block(own, 0, fitted, shared);
      curvature_.block(global, global, fitted, fitted).template triangularView<Eigen::Lower>() =
          share.curvature.block(own, own, fitted, fitted);
    }
  }

  Vector curvature_diagonal() const override { return curvature_.diagonal().template cast<double>(); }

  bool factorise(const Vector& shift) override {
    factor_.template triangularView<Eigen::Lower>() = curvature_;
    factor_.diagonal() += shift.cast<Real>();
    return Eigen::LLT<Eigen::Ref<Matrix<Real>>>(factor_).info() == Eigen::Success &&
           factor_.diagonal().allFinite();
  }

  void solve(Vector& vector) override {
    column_ = vector.cast<Real>();
    factor_.template triangularView<Eigen::Lower>().solveInPlace(column_);
    factor_.template triangularView<Eigen::Lower>().transpose().solveInPlace(column_);
    vector = column_.template cast<double>();
  }

  /// The squared lengths of the columns of L^-1. Panel by panel, to skip the zeros above its diagonal.
  Vector inverse_diagonal() override {
    const Eigen::Index size = factor_.rows(), panel = std::max<Eigen::Index>(16, size / 64 * 8);
    Vector diagonal(size);
    for (Eigen::Index first = 0; first < size; first += panel) {
      const Eigen::Index rows = size - first, columns = std::min(panel, rows);
      panel_.setIdentity(rows, columns);
      factor_.bottomRightCorner(rows, rows).template triangularView<Eigen::Lower>().solveInPlace(panel_);
      diagonal.segment(first, columns) = panel_.colwise().squaredNorm().template cast<double>();
    }
    return diagonal;
  }

 private:
  const Unknowns& unknowns_;
  bool exact_;
  double kept_share_ = 1;
  std::deque<Share<Real>> shares_;
  Matrix<Real> curvature_, factor_, panel_;
  Eigen::Matrix<Real, Eigen::Dynamic, 1> column_;
};

}  // namespace

std::unique_ptr<NormalEquations> NormalEquations::make(const Unknowns& unknowns, bool exact) {
  if (exact) return std::make_unique<Sums<double>>(unknowns, true);
  return std::make_unique<Sums<float>>(unknowns, false);
}

}  // namespace hybridfit
