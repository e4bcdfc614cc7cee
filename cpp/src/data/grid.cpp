#include "data/grid.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

Grid merge(const Schedule& schedule, const std::vector<double>& reports, const std::vector<double>& extra) {
  const double start = schedule.times.front(), end = reports.empty() ? start : reports.back();
  Grid grid = {{start, true}};
  const auto add = [&](const std::vector<double>& times, bool report) {
    const long middle = length(grid);
    for (const double time : times)
      if (time > start && time <= end) grid.push_back({time, report});
    std::ranges::inplace_merge(grid, grid.begin() + middle, {}, &Stop::time);
  };
  add(reports, true);  // first, so that they are the ones that survive among equal times
  add(schedule.breaks, false);
  add(extra, false);
  grid.erase(std::ranges::unique(grid, {}, &Stop::time).begin(), grid.end());
  return grid;
}

double height(const Piece& knot) { return knot.coefficients[0]; }

/// How far a knot lies from the straight line between two others.
double bulge(const Piece& left, const Piece& knot, const Piece& right) {
  const double share = (knot.start - left.start) / (right.start - left.start);
  return std::abs(height(knot) - height(left) - share * (height(right) - height(left)));
}

/// Bulges below this are the sensor's noise, which step control deals with.
double noise_floor(const std::vector<Piece>& knots) {
  if (knots.size() < 50) return 0;
  std::vector<double> bulges;
  for (std::size_t i = 2; i < knots.size(); ++i)
    bulges.push_back(bulge(knots[i - 2], knots[i - 1], knots[i]));
  return 7 * quantile(std::move(bulges), 0.5);
}

/// Douglas-Peucker: splits each stretch between stops at its largest bulge, until what is left is nearly
/// straight.
void add_corners(const Curve& curve, const Grid& grid, std::vector<double>& corners) {
  const std::vector<Piece>& knots = curve.pieces;
  const auto [lowest, highest] = std::ranges::minmax(knots, {}, height);
  const double range = height(highest) - height(lowest);
  const double floor = std::max(noise_floor(knots), 1e-6 * range);

  std::vector<std::pair<double, double>> stretches;
  for (std::size_t i = 1; i < grid.size(); ++i) stretches.emplace_back(grid[i - 1].time, grid[i].time);
  while (!stretches.empty()) {
    const auto [from, to] = stretches.back();
    stretches.pop_back();
    const Piece left{from, {curve.at(from)}}, right{to, {curve.just_before(to)}};
    double low = std::min(height(left), height(right)), high = std::max(height(left), height(right));
    double largest = 0, corner = from;
    const int first = curve.piece_at(from) + 1;
    int last = first;
    for (; last < length(knots) && knots[last].start < to; ++last) {
      low = std::min(low, height(knots[last]));
      high = std::max(high, height(knots[last]));
      if (const double size = bulge(left, knots[last], right); size > largest)
        largest = size, corner = knots[last].start;
    }
    // A pulse counts by its own stretch, however small it is beside the rest of the log.
    if (largest <= std::max(floor, std::min(0.3 * (high - low), 3e-3 * range))) continue;
    // A long stretch is halved instead, or a train of equal pulses would take quadratic time.
    if (last - first > 1000) corner = knots[(first + last) / 2].start;
    corners.push_back(corner);
    stretches.emplace_back(from, corner);
    stretches.emplace_back(corner, to);
  }
}

}  // namespace

Grid grid_through_all_rows(const Schedule& schedule, const std::vector<double>& reports) {
  return merge(schedule, reports, schedule.times);
}

Grid grid_through_corners(const Equations& equations, const Schedule& schedule,
                          const std::vector<double>& reports) {
  const Grid bare = merge(schedule, reports, {});
  std::vector<double> corners;
  for (int s = 0; s < length(equations.signals); ++s)
    if (equations.signals[s].drives && schedule.curves[s].degree() > 0)
      add_corners(schedule.curves[s], bare, corners);
  std::ranges::sort(corners);
  return merge(schedule, reports, corners);
}

}  // namespace hybridfit
