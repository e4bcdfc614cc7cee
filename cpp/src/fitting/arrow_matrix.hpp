// A symmetric matrix in which each run's unknowns touch only their group's and the shared ones, and each
// group's only the shared ones. Its Cholesky factorisation eliminates the runs, then the groups (a Schur
// complement, as in bundle adjustment), so that its cost is linear in their number. In a chain, each run's
// unknowns also touch the next run's.
#pragma once

#include <Eigen/Cholesky>

#include "simulation/blocks.hpp"

namespace hybridfit {

template <class Real>
class ArrowMatrix {
 public:
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
  using Column = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

  explicit ArrowMatrix(const Unknowns& unknowns)
      : unknowns_(unknowns),
        n_(unknowns.shared()),
        groups_{unknowns.groups(), unknowns.blocks_at(Level::group), n_, unknowns.first_of_group(0)},
        runs_{unknowns.options().runs, unknowns.blocks_at(Level::run), n_ + groups_.width,
              unknowns.first_of_run(0), unknowns.is_chain() ? unknowns.blocks_at(Level::run) : 0},
        shared_(n_, n_),
        factor_(n_, n_) {}

  void set_zero() {
    shared_.template triangularView<Eigen::Lower>().setZero();
    for (Tier* tier : {&groups_, &runs_})
      tier->entries.setZero(tier->above + tier->width + tier->linked, tier->count * tier->width);
  }

  /// Only the lower triangle counts.
  Matrix& shared() { return shared_; }
  /// The columns of a run's or a group's unknowns. Their rows are the shared unknowns, the group's, the
  /// run's, and in a chain the next run's.
  auto of_run(int run) { return runs_.entries.middleCols(run * runs_.width, runs_.width); }
  auto of_group(int group) { return groups_.entries.middleCols(group * groups_.width, groups_.width); }

  Vector diagonal() const {
    Vector diagonal(unknowns_.size());
    diagonal.head(n_) = shared_.diagonal().template cast<double>();
    for (const Tier* tier : {&groups_, &runs_})
      for (int c = 0; c < tier->entries.cols(); ++c)
        diagonal[tier->first + c] = tier->entries(tier->above + c % tier->width, c);
    return diagonal;
  }

  /// Factorises the matrix plus diag(shift). False if that is not positive definite.
  bool factorise(const Vector& shift) {
    factor_.template triangularView<Eigen::Lower>() = shared_;
    factor_.diagonal() += shift.head(n_).cast<Real>();
    runs_.factors = runs_.entries;
    groups_.factors = groups_.entries;
    if (!eliminate(runs_, shift)) return false;
    for (int c = 0; c < runs_.factors.cols(); ++c)
      for (int j = 0; j < groups_.width; ++j)
        groups_.factors.col(group_of(c / runs_.width) * groups_.width + j) -=
            runs_.factors(n_ + j, c) * runs_.factors.col(c).head(runs_.above);
    if (!eliminate(groups_, shift)) return false;
    return Eigen::LLT<Eigen::Ref<Matrix>>(factor_).info() == Eigen::Success && factor_.diagonal().allFinite();
  }

  void solve(Vector& vector) {
    column_ = vector.cast<Real>();
    Real* x = column_.data();
    for (int run = 0; run < runs_.count && runs_.width > 0; ++run)
      forward(runs_, run, own(runs_, run, x), group_part(run, x), x);
    for (int group = 0; group < groups_.count; ++group)
      forward(groups_, group, own(groups_, group, x), nullptr, x);
    factor_.template triangularView<Eigen::Lower>().solveInPlace(column_.head(n_));
    factor_.transpose().template triangularView<Eigen::Upper>().solveInPlace(column_.head(n_));
    for (int group = 0; group < groups_.count; ++group)
      backward(groups_, group, own(groups_, group, x), nullptr, x);
    for (int run = runs_.count - 1; run >= 0 && runs_.width > 0; --run)
      backward(runs_, run, own(runs_, run, x), group_part(run, x), x);
    vector = column_.template cast<double>();
  }

  /// Of the inverse of the factorised matrix: the squared lengths of the columns of L^-1. In a chain, those
  /// of the runs are too small, as they leave the later runs out.
  Vector inverse_diagonal() {
    Vector diagonal(unknowns_.size());
    // Panel by panel, to skip the zeros above the diagonal.
    for (int first = 0, panel = std::max(16, n_ / 64 * 8); first < n_; first += panel) {
      const int rows = n_ - first, columns = std::min(panel, rows);
      panel_.setIdentity(rows, columns);
      solve_panel();
      diagonal.segment(first, columns) = panel_.colwise().squaredNorm().template cast<double>();
    }
    const int local = unknowns_.size() - n_;
    panel_.setZero(n_, local);
    for (int c = 0; c < local; ++c) {
      const bool of_run = n_ + c >= runs_.first;
      const Tier& tier = of_run ? runs_ : groups_;
      const int member = (n_ + c - tier.first) / tier.width;
      column_.setZero(groups_.width + runs_.width + runs_.linked);
      column_[tier.above - n_ + (n_ + c - tier.first) % tier.width] = 1;
      Real *group = column_.data(), *shared = panel_.data() + static_cast<long>(c) * n_;
      if (of_run) forward(runs_, member, group + groups_.width, group, shared);
      if (groups_.width > 0) forward(groups_, of_run ? group_of(member) : member, group, nullptr, shared);
      diagonal[n_ + c] = column_.head(groups_.width + runs_.width).squaredNorm();
    }
    solve_panel();
    diagonal.tail(local) += panel_.colwise().squaredNorm().template cast<double>();
    return diagonal;
  }

  /// Of the factorised matrix.
  double log_determinant() const {
    double sum = 0;
    for (int i = 0; i < n_; ++i) sum += std::log(factor_(i, i));
    for (const Tier* tier : {&groups_, &runs_})
      for (int c = 0; c < tier->factors.cols(); ++c)
        sum += std::log(tier->factors(tier->above + c % tier->width, c));
    return 2 * sum;
  }

 private:
  /// The columns of all groups, or of all runs, side by side.
  struct Tier {
    int count, width;
    int above;       ///< the rows before their own
    int first;       ///< their first unknown
    int linked = 0;  ///< the rows after their own
    Matrix entries{}, factors{};

    /// How many unknowns a member's columns touch, from its own first on.
    int reach(int member) const { return width + (member + 1 < count ? linked : 0); }
  };
  using Part = Eigen::Map<Column>;

  int group_of(int run) const { return unknowns_.options().groups[run]; }
  static Real* own(const Tier& tier, int member, Real* x) { return x + tier.first + member * tier.width; }
  Real* group_part(int run, Real* x) const {
    return groups_.width > 0 ? own(groups_, group_of(run), x) : nullptr;
  }

  bool eliminate(Tier& tier, const Vector& shift) {
    for (int c = 0; c < tier.factors.cols(); ++c) {
      const int j = c % tier.width, pivot = tier.above + j;
      auto column = tier.factors.col(c);
      column[pivot] += static_cast<Real>(shift[tier.first + c]);
      for (int before = std::max(c - j - tier.linked, 0); before < c - j; ++before) {
        const auto link = tier.factors.col(before).tail(tier.linked);
        column.head(n_) -= link[j] * tier.factors.col(before).head(n_);
        column.segment(tier.above, tier.width) -= link[j] * link;
      }
      for (int earlier = c - j; earlier < c; ++earlier)
        column -= tier.factors(pivot, earlier) * tier.factors.col(earlier);
      if (!(column[pivot] > 0)) return false;
      column *= 1 / std::sqrt(column[pivot]);
    }
    if (n_ > 0 && tier.factors.cols() > 0)
      factor_.template selfadjointView<Eigen::Lower>().rankUpdate(tier.factors.topRows(n_), -1);
    return true;
  }

  /// One member's part of solving with L.
  void forward(const Tier& tier, int member, Real* own, Real* group, Real* shared) const {
    for (int j = 0; j < tier.width; ++j) {
      if (own[j] == 0) continue;
      const auto column = tier.factors.col(member * tier.width + j);
      const Real x = own[j] /= column[tier.above + j];
      for (int i = j + 1; i < tier.reach(member); ++i) own[i] -= x * column[tier.above + i];
      for (int i = n_; i < tier.above; ++i) group[i - n_] -= x * column[i];
      Part(shared, n_) -= x * column.head(n_);
    }
  }

  /// And with its transpose.
  void backward(const Tier& tier, int member, Real* own, Real* group, Real* shared) const {
    for (int j = tier.width - 1; j >= 0; --j) {
      const auto column = tier.factors.col(member * tier.width + j);
      Real x = own[j] - Part(shared, n_).dot(column.head(n_));
      for (int i = n_; i < tier.above; ++i) x -= group[i - n_] * column[i];
      for (int i = j + 1; i < tier.reach(member); ++i) x -= own[i] * column[tier.above + i];
      own[j] = x / column[tier.above + j];
    }
  }

  void solve_panel() {
    if (panel_.size() > 0)
      factor_.bottomRightCorner(panel_.rows(), panel_.rows())
          .template triangularView<Eigen::Lower>()
          .solveInPlace(panel_);
  }

  const Unknowns& unknowns_;
  int n_;
  Tier groups_, runs_;
  Matrix shared_, factor_, panel_;
  Column column_;
};

}  // namespace hybridfit
