#include "kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "support/random.hpp"

namespace hybridfit {
namespace {

using Point = std::vector<double>;
using Points = std::vector<Point>;

// The defaults of a study's [clustering] table.
constexpr std::size_t kClusters = 16, kNeighbours = 2;
constexpr int kIterations = 30, kTries = 3;
/// The squared distance within which two points are one.
constexpr double kSamePlace = 1e-12;

double squared_distance(const Point& a, const Point& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

struct Nearest {
  std::size_t index = 0;
  double squared = std::numeric_limits<double>::infinity();
};

Nearest nearest(const Points& centres, const Point& point) {
  Nearest best;
  for (std::size_t k = 0; k < centres.size(); ++k)
    if (const double squared = squared_distance(centres[k], point); squared < best.squared)
      best = {k, squared};
  return best;
}

/// k-means++: each new centre is a point, drawn by its squared distance to those chosen so far.
Points first_centres(const Points& points, Random& random) {
  Points centres = {points[random.bits() % points.size()]};
  std::vector<double> odds;
  while (centres.size() < kClusters) {
    double total = 0;
    odds.clear();
    for (const Point& point : points) {
      const double squared = nearest(centres, point).squared;
      odds.push_back(total += squared > kSamePlace ? squared : 0);
    }
    if (total == 0) break;
    centres.push_back(points[std::ranges::lower_bound(odds, random.uniform() * total) - odds.begin()]);
  }
  return centres;
}

/// Moves each centre to the mean of the points nearest to it. One with no points is dropped.
Points moved(const Points& centres, const Points& points) {
  Points means(centres.size());
  std::vector<double> counts(centres.size());
  for (const Point& point : points) {
    const std::size_t k = nearest(centres, point).index;
    means[k].resize(point.size());
    ++counts[k];
    for (std::size_t i = 0; i < point.size(); ++i) means[k][i] += (point[i] - means[k][i]) / counts[k];
  }
  Points kept;
  for (std::size_t k = 0; k < means.size(); ++k)
    if (counts[k] > 0 && nearest(kept, means[k]).squared > kSamePlace) kept.push_back(means[k]);
  return kept;
}

Points settled(Points centres, const Points& points) {
  for (int iteration = 0; iteration < kIterations; ++iteration)
    if (const Points before = std::exchange(centres, moved(centres, points)); before == centres) break;
  return centres;
}

/// The root mean square distance to the nearest other centres, or 1 if there are none.
double width_of(const Point& centre, const Points& centres) {
  std::vector<double> squares;
  for (const Point& other : centres)
    if (&other != &centre) squares.push_back(squared_distance(centre, other));
  if (squares.empty()) return 1;
  std::ranges::sort(squares);
  squares.resize(std::min(squares.size(), kNeighbours));
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0) /
                   static_cast<double>(squares.size()));
}

}  // namespace

std::vector<Cluster> KMeans::cluster(const Points& points, std::uint64_t seed) const {
  if (points.empty()) return {};
  Random random({seed});
  Points tightest;
  double least = std::numeric_limits<double>::infinity();
  for (int attempt = 0; attempt < kTries; ++attempt) {
    Points centres = settled(first_centres(points, random), points);
    double scatter = 0;
    for (const Point& point : points) scatter += nearest(centres, point).squared;
    if (scatter < least) least = scatter, tightest = std::move(centres);
  }
  std::vector<Cluster> clusters;
  for (const Point& centre : tightest) clusters.push_back({centre, width_of(centre, tightest)});
  return clusters;
}

}  // namespace hybridfit
