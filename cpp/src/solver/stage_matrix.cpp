#include "solver/stage_matrix.hpp"

#include "support/products.hpp"

namespace hybridfit {
namespace {

/// Solves L U x = x, with a unit diagonal in L and the reciprocal pivots on that of U, or the transposed
/// system.
template <bool Transposed>
void substitute(Strided<const Lanes> factors, int size, Lanes* x, int stride) {
  for (int i = 0; i < size; ++i) {
    Lanes sum = x[i * stride];
    for (int j = 0; j < i; ++j) sum -= factors(i, j) * x[j * stride];
    x[i * stride] = Transposed ? Lanes(sum * factors(i, i)) : sum;
  }
  for (int i = size - 1; i >= 0; --i) {
    Lanes sum = x[i * stride];
    for (int j = i + 1; j < size; ++j) sum -= factors(i, j) * x[j * stride];
    x[i * stride] = Transposed ? sum : Lanes(sum * factors(i, i));
  }
}

}  // namespace

StageMatrix::StageMatrix(const Function& balances) : balances_(balances), size_(balances.size()) {
  for (LaneBuffer* matrix : {&identity_, &jacobian_, &factors_}) room(*matrix, size_ * size_);
  room(deltas_, balances.delta_size() * size_);
  for (int i = 0; i < size_; ++i) identity_[i * size_ + i].setOnes();
}

void StageMatrix::compute_jacobian(const Lanes* frame, const double* weights) {
  balances_.pull(frame, weights, {size_, identity_.data(), jacobian_.data(), nullptr, deltas_.data()});
}

HYBRIDFIT_KERNEL void StageMatrix::renew_jacobian(const Lanes* frame, const double* weights,
                                                  const Lanes& lanes) {
  jacobian_.swap(factors_);
  compute_jacobian(frame, weights);
  for (int i = 0; i < size_ * size_; ++i) jacobian_[i] = choose(lanes, jacobian_[i], factors_[i]);
}

HYBRIDFIT_KERNEL Lanes StageMatrix::fastest_rate() const {
  Lanes squares = Lanes::Zero();
  for (int i = 0; i < size_; ++i)
    for (int j = 0; j < size_; ++j) squares += (jacobian(i, j) * jacobian(j, i)).abs();
  return squares.sqrt();
}

HYBRIDFIT_KERNEL void StageMatrix::factorise(const Lanes& gain) {
  const Strided<Lanes> m{factors_.data(), size_, 1};
  for (int i = 0; i < size_; ++i)
    for (int j = 0; j < size_; ++j)
      m(i, j) = identity_[i * size_ + j] - choose(gain, gain * jacobian(i, j), gain);
  for (int k = 0; k < size_; ++k) {
    m(k, k) = 1 / m(k, k);
    for (int i = k + 1; i < size_; ++i) {
      const Lanes factor = m(i, k) *= m(k, k);
      for (int j = k + 1; j < size_; ++j) m(i, j) -= factor * m(k, j);
    }
  }
}

HYBRIDFIT_KERNEL void StageMatrix::solve(Lanes* vector) const {
  substitute<false>({factors_.data(), size_, 1}, size_, vector, 1);
}

HYBRIDFIT_KERNEL void StageMatrix::solve_transposed(Lanes* adjoints, int directions) const {
  for (int d = 0; d < directions; ++d)
    substitute<true>({factors_.data(), 1, size_}, size_, adjoints + d, directions);
}

}  // namespace hybridfit
