// The four interfaces that plugins implement. The core calls them on the caller's thread while it prepares
// a problem or a model, and never inside the training loop.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace hybridfit {

/// A cubic in the time since `start`, lowest power first. It holds until the next piece starts.
struct Piece {
  double start = 0;
  std::array<double, 4> coefficients{};
};

struct Interpolator {
  virtual ~Interpolator() = default;
  virtual int least_values() const { return 1; }
  /// False for held values, which der() and differential learning refuse.
  virtual bool has_slope() const { return true; }
  /// Whether the curve is 0 before the first value.
  virtual bool zero_before() const { return false; }
  /// The first piece starts at the first time. The last starts at the last time and is constant.
  virtual std::vector<Piece> pieces(const std::vector<double>& times,
                                    const std::vector<double>& values) const = 0;
};

struct Scaler {
  virtual ~Scaler() = default;
  /// An expression of `x` that scales a network input with these training values.
  virtual std::string expression(const std::vector<double>& values) const = 0;
};

struct Activation {
  virtual ~Activation() = default;
  /// An expression of `x`. The core differentiates it.
  virtual std::string expression() const = 0;
};

struct Cluster {
  std::vector<double> centre;
  double width = 1;
};

struct Clustering {
  virtual ~Clustering() = default;
  virtual std::vector<Cluster> cluster(const std::vector<std::vector<double>>& points,
                                       std::uint64_t seed) const = 0;
};

/// Implementations by the names that the process uses.
struct Plugins {
  std::map<std::string, std::shared_ptr<const Interpolator>> interpolators;
  std::map<std::string, std::shared_ptr<const Scaler>> scalers;
  std::map<std::string, std::shared_ptr<const Activation>> activations;
  std::shared_ptr<const Clustering> clustering;  ///< without one, a model has no validity domain
};

}  // namespace hybridfit
