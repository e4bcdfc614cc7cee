#include "data/swings.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// Noise alone hardly ever swings by this many standard deviations, once single samples are smoothed away.
constexpr double kNoiseSwing = 6;

/// From the third differences, which a smooth curve hardly has.
double noise_of(const std::vector<double>& values) {
  std::vector<double> differences;
  for (std::size_t k = 3; k < values.size(); ++k)
    differences.push_back(std::abs(values[k] - 3 * (values[k - 1] - values[k - 2]) - values[k - 3]));
  return quantile(std::move(differences), 0.5) / (0.6745 * std::sqrt(20.0));
}

std::vector<double> turns_of(const Series& series, double share) {
  std::vector<double> smooth, turns;  // medians of three, as an outlier is no swing
  for (auto value = series.values.begin(); series.values.end() - value >= 3; ++value)
    smooth.push_back(std::clamp(value[1], std::min(value[0], value[2]), std::max(value[0], value[2])));
  if (smooth.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(smooth);
  const double least = std::max(share * (highest - lowest), kNoiseSwing * noise_of(series.values));
  for (int k = 0, low = 0, high = 0, direction = 0; k < length(smooth); ++k) {
    if (smooth[k] < smooth[low]) low = k;
    if (smooth[k] > smooth[high]) high = k;
    const int now = direction >= 0 && smooth[high] - smooth[k] > least  ? -1
                    : direction <= 0 && smooth[k] - smooth[low] > least ? 1
                                                                        : direction;
    if (now == direction) continue;
    if (direction != 0) turns.push_back(series.times[1 + (now < 0 ? high : low)]);
    direction = now, low = high = k;
  }
  return turns;
}

}  // namespace

std::vector<double> turning_times(const Samples& samples, double share) {
  std::vector<double> most;
  for (const Series& series : samples.outputs)
    if (std::vector<double> turns = turns_of(series, share); turns.size() > most.size())
      most = std::move(turns);
  return most;
}

}  // namespace hybridfit
