#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace hybridfit {

/// Welford's running mean and spread. Values that are not finite are left out.
struct Moments {
  long count = 0;
  double mean = 0, squares = 0;

  void add(double value) {
    if (!std::isfinite(value)) return;
    const double gap = value - mean;
    mean += gap / static_cast<double>(++count);
    squares += gap * (value - mean);
  }
  double variance() const { return count > 1 ? squares / static_cast<double>(count - 1) : 0; }
  /// The standard deviation; where the values are constant, their size; failing that, 1.
  double spread() const {
    const double deviation = std::sqrt(variance());
    return deviation > 1e-12 * std::abs(mean) ? deviation : mean != 0 ? std::abs(mean) : 1;
  }
};

/// The least value that at least this share of the values does not exceed; 0 if there are none.
inline double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const double count = static_cast<double>(values.size());
  const auto at = values.begin() + static_cast<long>(std::clamp(std::ceil(share * count), 1.0, count)) - 1;
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// How many values that follow their neighbours with this correlation, up to `most`, are worth one
/// independent one.
inline double dependence_of(double correlation, double most) {
  const double capped = std::clamp(correlation, 0.0, most);
  return (1 + capped) / (1 - capped);
}

inline constexpr double kNormalQuantile = 1.959964;

/// The 97.5 % point of Student's t: from 2 degrees of freedom on by Fisher's expansion
/// (Abramowitz and Stegun, 26.7.5).
inline double student_quantile(double freedom) {
  if (freedom < 2) return std::lerp(4.3027, 12.706, std::min(2 - freedom, 1.0));
  const double x = kNormalQuantile, s = x * x, n = freedom;
  return x * (1 + (s + 1) / (4 * n) + ((5 * s + 16) * s + 3) / (96 * n * n) +
              (((3 * s + 19) * s + 17) * s - 15) / (384 * n * n * n) +
              ((((79 * s + 776) * s + 1482) * s - 1920) * s - 945) / (92160 * n * n * n * n));
}

inline double square(double value) { return value * value; }

}  // namespace hybridfit
