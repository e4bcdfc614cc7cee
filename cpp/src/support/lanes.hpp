// The core computes on eight runs (or points) at once, one in each lane of a vector.
#pragma once

#include <Eigen/Core>
#include <limits>
#include <numeric>
#include <vector>

// Eigen's small operations only become single instructions once every layer of them is inlined.
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define HYBRIDFIT_KERNEL [[gnu::flatten]]
#else
#define HYBRIDFIT_KERNEL
#endif

namespace hybridfit {

// The same on every instruction set, so that all of them group runs alike and agree to rounding.
inline constexpr int kLanes = 8;

using Lanes = Eigen::Array<double, kLanes, 1>;
using LaneBuffer = std::vector<Lanes>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// Masks hold 1 or 0. Choosing, unlike multiplying by a mask, keeps NaN out of the other lanes.
inline Lanes choose(const Lanes& mask, const Lanes& yes, const Lanes& no) {
  return (mask != Lanes::Zero()).select(yes, no);
}

inline bool any(const Lanes& mask) { return mask.maxCoeff() > 0; }

inline void clear(Lanes* values, int count) {
  for (int i = 0; i < count; ++i) values[i].setZero();
}

/// Grows a scratch buffer and never shrinks it, so that loops stop allocating after their first pass.
inline Lanes* room(LaneBuffer& buffer, std::size_t count) {
  if (buffer.size() < count) buffer.resize(count, Lanes::Zero());
  return buffer.data();
}

template <class Container>
int length(const Container& container) {
  return static_cast<int>(container.size());
}

/// first, first + 1, and so on.
inline std::vector<int> counting(int count, int first = 0) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace hybridfit
