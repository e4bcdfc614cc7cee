#include "fitting/normal_equations.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "fitting/arrow_matrix.hpp"
#include "support/random.hpp"

namespace hybridfit {
namespace {

/// A sketch has twice as many rows as unknowns, and at least this many. It must save 30 % to be worth its
/// noise.
constexpr double kLeastSketchRows = 600, kLargestSketchShare = 0.7;
/// Lane vectors of rows that are multiplied out at a time: enough for a fast product, and within the cache.
constexpr int kBufferedRows = 96;

/// One batch's share. Its columns are the weights, then the blocks; those of groups and runs stay lane by
/// lane.
template <class Real>
class Share {
 public:
  using Row = Eigen::Array<Real, kLanes, 1>;
  using Matrix = typename ArrowMatrix<Real>::Matrix;

  explicit Share(const Unknowns& unknowns)
      : weights_(unknowns.weights()),
        shared_(unknowns.shared()),
        columns_(weights_ + length(unknowns.blocks())),
        curvature(shared_, shared_) {}

  /// With `fold`, all rows are added up in `slots` lane vectors; otherwise that many are multiplied out at a
  /// time.
  void begin(const WeightedBatch& batch, int slots, bool fold, std::uint64_t seed) {
    batch_ = &batch;
    slots_ = slots;
    fold_ = fold;
    used_ = 0;
    random_ = {seed};
    buffer_.assign(static_cast<std::size_t>(slots) * columns_, Row::Zero());
    gradient.assign(columns_, Lanes::Zero());
    local.assign(static_cast<std::size_t>(columns_ - shared_) * columns_, Row::Zero());
    curvature.template triangularView<Eigen::Lower>().setZero();
  }

  HYBRIDFIT_KERNEL void add(const JacobianRows& rows) {
    if (!fold_ && used_ + length(rows.sources) > slots_) {
      multiply_out();
      std::ranges::fill(buffer_, Row::Zero());
    }
    live_.clear();
    for (int r = 0; r < length(rows.sources); ++r) {
      const Lanes& weight = batch_->weights[rows.first + r];
      if (!any(weight)) continue;
      Lanes signs = Lanes::Ones();
      for (std::uint64_t l = 0, bits = fold_ ? random_.bits() : 0; l < kLanes; ++l)
        signs[l] -= 2 * ((bits >> l) & 1);
      live_.push_back(
          {weight * signs, batch_->residuals[rows.first + r] * signs, rows.sources[r], used_++ % slots_});
    }
    const auto add_column = [&](int c, const Lanes* slopes, const auto& chain) {
      Lanes sum = gradient[c];
      for (const Live& row : live_) {
        const Lanes entry = choose(row.weight, chain(slopes[row.source] * row.weight), Lanes::Zero());
        sum += entry * row.residual;
        buffer_[c * slots_ + row.slot] += entry.cast<Real>();
      }
      gradient[c] = sum;
    };
    for (int c = 0; c < weights_; ++c)
      add_column(c, rows.slopes + c * rows.stride, [](const Lanes& x) { return x; });
    for (int b = 0; b < columns_ - weights_; ++b)
      add_column(weights_ + b, rows.slopes + batch_->batch->columns().of_blocks[b] * rows.stride,
                 [&](const Lanes& x) -> Lanes { return x * batch_->numbers.slopes[b]; });
  }

  /// The rows of the gaps in a chain also depend on the next run's unknowns, so they are needed again.
  void keep_gaps(const JacobianRows& rows) {
    gaps.clear();
    for (int r = 0; r < length(rows.sources); ++r)
      for (int c = 0, b = -weights_; c < columns_; ++c, ++b) {
        const Lanes& slope =
            rows.slopes[(b < 0 ? c : batch_->batch->columns().of_blocks[b]) * rows.stride + r];
        gaps.push_back(batch_->weights[rows.first + r] *
                       (b < 0 ? slope : Lanes(slope * batch_->numbers.slopes[b])));
      }
  }

  [[gnu::noinline]] void multiply_out() {
    const int filled = std::min(used_, slots_), lanes = batch_->training_lanes;
    used_ = 0;
    multiply_local(filled);
    if (filled == 0 || shared_ == 0) return;
    Eigen::Map<Matrix> rows(buffer_.data()->data(), slots_ * kLanes, shared_);
    // Close the gaps of the idle lanes. Each copy's tail is overwritten by the next.
    for (int c = 0; c < shared_ && lanes < kLanes; ++c)
      for (int slot = 1; slot < filled; ++slot)
        std::memmove(&rows(slot * lanes, c), &rows(slot * kLanes, c), sizeof(Row));
    curvature.template selfadjointView<Eigen::Lower>().rankUpdate(rows.topRows(filled * lanes).transpose());
  }

 private:
  /// Each local column times every column, in tiles that stay in the registers.
  HYBRIDFIT_KERNEL void multiply_local(int filled) {
    constexpr int kWide = sizeof(Real) == 4 ? 3 : 1, kHigh = 4;
    for (int j = shared_; j < columns_; j += kWide) {
      for (int c = 0; c < columns_; c += kHigh) {
        const auto column = [&](int index) { return &buffer_[std::min(index, columns_ - 1) * slots_]; };
        const Row *left[kWide], *right[kHigh];
        Row sums[kWide][kHigh];
        for (int a = 0; a < kWide; ++a) left[a] = column(j + a);
        for (int b = 0; b < kHigh; ++b) right[b] = column(c + b);
        for (auto& of_column : sums)
          for (Row& sum : of_column) sum.setZero();
        for (int slot = 0; slot < filled; ++slot)
          for (int b = 0; b < kHigh; ++b)
            for (int a = 0; a < kWide; ++a) sums[a][b] += left[a][slot] * right[b][slot];
        for (int a = 0; a < kWide; ++a)
          for (int b = 0; b < kHigh; ++b)
            if (j + a < columns_ && c + b < columns_)
              local[(j + a - shared_) * columns_ + c + b] += sums[a][b];
      }
    }
  }

  struct Live {
    Lanes weight, residual;
    int source, slot;
  };

  int weights_, shared_, columns_;
  const WeightedBatch* batch_ = nullptr;
  int slots_ = 0, used_ = 0;
  bool fold_ = false;
  Random random_{};
  std::vector<Row> buffer_;
  std::vector<Live> live_;

 public:
  Matrix curvature;        ///< of the shared columns, over all lanes
  std::vector<Row> local;  ///< by local column, then by column
  LaneBuffer gradient;
  LaneBuffer gaps;  ///< by state, then by column
};

template <class Real>
class Sums final : public NormalEquations {
 public:
  Sums(const Unknowns& unknowns, bool exact) : unknowns_(unknowns), exact_(exact), curvature_(unknowns) {}

  void reset(int seats, long rows) override {
    while (length(shares_) < seats) shares_.emplace_back(unknowns_);
    gradient.setZero(unknowns_.size());
    curvature_.set_zero();
    // Eliminating a run's own unknowns would use up the few rows that a sketch leaves to each run.
    const double wanted = std::max(2.0 * unknowns_.size(), kLeastSketchRows) / kLanes;
    kept_share_ = exact_ || unknowns_.size() > unknowns_.shared() ? 1 : wanted / static_cast<double>(rows);
  }

  void take(int seat, WeightedBatch& part, Workspace& workspace, std::uint64_t seed) override {
    const bool fold = kept_share_ < kLargestSketchShare;
    Batch& batch = *part.batch;
    Share<Real>& share = shares_[seat];
    share.begin(part,
                fold ? static_cast<int>(std::ceil(kept_share_ * batch.rows()))
                     : std::min(batch.rows(), std::max(kBufferedRows, batch.widest_group())),
                fold, seed);
    const int first_gap = unknowns_.is_chain() ? batch.rows() - unknowns_.blocks_at(Level::run) : -1;
    batch.differentiate(part.numbers, part.weights.data(), workspace, [&](const JacobianRows& rows) {
      share.add(rows);
      if (rows.first == first_gap) share.keep_gaps(rows);
    });
    share.multiply_out();
  }

  void collect(int seat, const WeightedBatch& part) override {
    const Share<Real>& share = shares_[seat];
    const int shared = unknowns_.shared(), columns = length(share.gradient),
              in_group = unknowns_.blocks_at(Level::group);
    for (int c = 0; c < shared; ++c) {
      gradient[c] += share.gradient[c].sum();
      curvature_.shared().col(c).segment(c, shared - c) += share.curvature.col(c).segment(c, shared - c);
    }
    for (int l = 0; l < part.training_lanes; ++l) {
      const int run = part.owners[l];
      for (int j = 0; j < columns - shared; ++j) {
        gradient[unknowns_.position(shared + j - unknowns_.weights(), run)] += share.gradient[shared + j][l];
        Real* column = j < in_group ? &curvature_.of_group(unknowns_.options().groups[run])(0, j)
                                    : &curvature_.of_run(run)(0, j - in_group);
        for (int c = 0, rows = j < in_group ? shared + in_group : columns; c < rows; ++c)
          column[c] += share.local[j * columns + c][l];
      }
      if (unknowns_.is_chain() && unknowns_.options().continued[run]) link(share, part, l);
    }
  }

  Vector curvature_diagonal() const override { return curvature_.diagonal(); }
  bool factorise(const Vector& shift) override { return curvature_.factorise(shift); }
  void solve(Vector& vector) override { curvature_.solve(vector); }
  Vector inverse_diagonal() override { return curvature_.inverse_diagonal(); }
  double log_determinant() const override { return curvature_.log_determinant(); }

 private:
  /// Adds what a run's gaps owe to the initial states of the next.
  void link(const Share<Real>& share, const WeightedBatch& part, int lane) {
    const int shared = unknowns_.shared(), states = unknowns_.blocks_at(Level::run), run = part.owners[lane];
    for (int i = 0; i < states; ++i) {
      const int row = part.batch->rows() - states + i, block = unknowns_.blocks_at(Level::shared) + i;
      const double slope = part.link_slope;
      const auto product = [&](int column) {
        return static_cast<Real>(slope * share.gaps[i * (shared + states) + column][lane]);
      };
      gradient[unknowns_.position(block, run + 1)] += slope * part.residuals[row][lane];
      curvature_.of_run(run + 1)(shared + i, i) += static_cast<Real>(slope * slope);
      for (int c = 0; c < shared; ++c) curvature_.of_run(run + 1)(c, i) += product(c);
      for (int j = 0; j < states; ++j) curvature_.of_run(run)(shared + states + i, j) = product(shared + j);
    }
  }

  const Unknowns& unknowns_;
  bool exact_;
  double kept_share_ = 1;
  std::deque<Share<Real>> shares_;
  ArrowMatrix<Real> curvature_;
};

}  // namespace

std::unique_ptr<NormalEquations> NormalEquations::make(const Unknowns& unknowns, bool exact) {
  if (exact) return std::make_unique<Sums<double>>(unknowns, true);
  return std::make_unique<Sums<float>>(unknowns, false);
}

}  // namespace hybridfit
