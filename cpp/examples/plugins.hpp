// A C++ program brings its own plugins. Here are some of each kind.
#pragma once

#include <algorithm>
#include <cmath>
#include <hybridfit/plugins.hpp>
#include <locale>
#include <sstream>

namespace example {

using Numbers = std::vector<double>;

struct Held : hybridfit::Interpolator {
  bool has_slope() const override { return false; }

  std::vector<hybridfit::Piece> pieces(const Numbers& times, const Numbers& values) const override {
    std::vector<hybridfit::Piece> result;
    for (std::size_t i = 0; i < times.size(); ++i) result.push_back({times[i], {values[i]}});
    return result;
  }
};

struct Straight : hybridfit::Interpolator {
  std::vector<hybridfit::Piece> pieces(const Numbers& times, const Numbers& values) const override {
    std::vector<hybridfit::Piece> result = Held().pieces(times, values);
    for (std::size_t i = 0; i + 1 < times.size(); ++i)
      result[i].coefficients[1] = (values[i + 1] - values[i]) / (times[i + 1] - times[i]);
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

struct Identity : hybridfit::Activation {
  std::string expression() const override { return "x"; }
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
  return {
      .interpolators = {{"Const", std::make_shared<Held>()}, {"Linear", std::make_shared<Straight>()}},
      .scalers = {{"Range", std::make_shared<Range>()}},
      .activations = {{"Algebraic", std::make_shared<Algebraic>()}, {"Lin", std::make_shared<Identity>()}},
      .clustering = std::make_shared<Leaders>()};
}

}  // namespace example
