// A C++ program may add its own plugins to the standard ones. Here is one of each kind.
#pragma once

#include <algorithm>
#include <cmath>
#include <hybridfit/standard_plugins.hpp>
#include <locale>
#include <sstream>

namespace example {

using Numbers = std::vector<double>;

/// Goes from each value to the next in an S that is level at both ends.
struct Eased : hybridfit::Interpolator {
  std::vector<hybridfit::Piece> pieces(const Numbers& times, const Numbers& values) const override {
    std::vector<hybridfit::Piece> result;
    for (std::size_t i = 0; i + 1 < times.size(); ++i) {
      const double rise = values[i + 1] - values[i], gap = times[i + 1] - times[i];
      result.push_back({times[i], {values[i], 0, 3 * rise / (gap * gap), -2 * rise / (gap * gap * gap)}});
    }
    result.push_back({times.back(), {values.back()}});
    return result;
  }
};

/// Maps the training values to [-1, 1].
struct Range : hybridfit::Scaler {
  std::string expression(const Numbers& values) const override {
    const auto [low, high] = std::ranges::minmax(values);
    std::ostringstream formula;
    formula.imbue(std::locale::classic());
    formula.precision(17);
    formula << "(x - " << (low + high) / 2 << ") / " << (high > low ? (high - low) / 2 : 1);
    return formula.str();
  }
};

/// Shaped like tanh, and cheaper. The core works out its derivative.
struct Algebraic : hybridfit::Activation {
  std::string expression() const override { return "x / sqrt(1 + x * x)"; }
};

/// A point becomes a centre if no earlier centre lies within 1 of it.
struct Leaders : hybridfit::Clustering {
  std::vector<hybridfit::Cluster> cluster(const std::vector<Numbers>& points, std::uint64_t) const override {
    std::vector<hybridfit::Cluster> clusters;
    for (const Numbers& point : points) {
      const auto near = [&](const hybridfit::Cluster& cluster) {
        double squares = 0;
        for (std::size_t i = 0; i < point.size(); ++i) squares += std::pow(point[i] - cluster.centre[i], 2);
        return squares < 1;
      };
      if (std::ranges::none_of(clusters, near)) clusters.push_back({.centre = point, .width = 1});
    }
    return clusters;
  }
};

inline hybridfit::Plugins plugins() {
  hybridfit::Plugins all = hybridfit::standard_plugins();
  all.interpolators["Eased"] = std::make_shared<Eased>();
  all.scalers["Range"] = std::make_shared<Range>();
  all.activations["Algebraic"] = std::make_shared<Algebraic>();
  all.clustering = std::make_shared<Leaders>();
  return all;
}

}  // namespace example
