#include "prediction/mean_curve.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/lanes.hpp"

namespace hybridfit {
namespace {

/// Up to its last time.
double joined(const Series& series, double time) {
  const long next = std::ranges::lower_bound(series.times, time) - series.times.begin();
  if (next == 0) return series.values[0];
  return std::lerp(series.values[next - 1], series.values[next],
                   (time - series.times[next - 1]) / (series.times[next] - series.times[next - 1]));
}

}  // namespace

MeanCurve::MeanCurve(std::vector<Series> runs) : series_(std::move(runs)) {
  std::vector<Knot> changes;
  for (const auto& [times, values] : series_) {
    if (times.empty()) continue;
    changes.push_back({0, values[0], 0, 1});
    double slope = 0;
    for (int k = 0; k < length(times); ++k) {
      const double onward =
          k + 1 < length(times) ? (values[k + 1] - values[k]) / (times[k + 1] - times[k]) : 0;
      changes.push_back({times[k], 0, onward - std::exchange(slope, onward), 0});
    }
    changes.push_back({std::nextafter(times.back(), kInfinity), -values.back(), 0, -1});
    last_sum_ += values.back(), ++sampled_runs_;
  }
  std::ranges::stable_sort(changes, {}, &Knot::time);
  knots_.emplace_back();
  for (const Knot& change : changes) {
    if (const Knot last = knots_.back(); change.time > last.time)
      knots_.push_back(
          {change.time, last.sum + last.slope * (change.time - last.time), last.slope, last.runs});
    knots_.back().sum += change.sum, knots_.back().slope += change.slope, knots_.back().runs += change.runs;
  }
}

double MeanCurve::at(double elapsed, int without) const {
  const Knot& knot = std::ranges::upper_bound(knots_, elapsed, {}, &Knot::time)[-1];
  double sum = knot.sum + knot.slope * (elapsed - knot.time), runs = knot.runs, last_sum = last_sum_,
         sampled = sampled_runs_;
  if (without >= 0 && !series_[without].times.empty()) {
    const Series& own = series_[without];
    if (elapsed <= own.times.back()) sum -= joined(own, elapsed), --runs;
    last_sum -= own.values.back(), --sampled;
  }
  return runs > 0 ? sum / runs : sampled > 0 ? last_sum / sampled : kMissing;
}

}  // namespace hybridfit
