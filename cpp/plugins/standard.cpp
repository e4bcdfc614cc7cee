// The plugins of C++ hosts. Python has its own, so these are part of the library alone.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>

#include "hybridfit/standard_plugins.hpp"
#include "kmeans.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

using Values = std::vector<double>;

struct Held : Interpolator {
  int least_values() const override { return 0; }
  bool has_slope() const override { return false; }

  std::vector<Piece> pieces(const Values& times, const Values& values) const override {
    std::vector<Piece> result;
    for (std::size_t i = 0; i < times.size(); ++i) result.push_back({times[i], {values[i]}});
    return result;
  }
};

struct HeldFromZero : Held {
  int least_values() const override { return 1; }
  bool zero_before() const override { return true; }
};

struct RunningTotal : Held {
  bool zero_before() const override { return true; }

  std::vector<Piece> pieces(const Values& times, const Values& values) const override {
    Values totals(values.size());
    std::partial_sum(values.begin(), values.end(), totals.begin());
    return Held::pieces(times, totals);
  }
};

struct Straight : Interpolator {
  int least_values() const override { return 2; }

  std::vector<Piece> pieces(const Values& times, const Values& values) const override {
    std::vector<Piece> result = Held().pieces(times, values);
    for (std::size_t i = 0; i + 1 < times.size(); ++i)
      result[i].coefficients[1] = (values[i + 1] - values[i]) / (times[i + 1] - times[i]);
    return result;
  }
};

struct Unscaled : Scaler {
  std::string expression(const Values&) const override { return "x"; }
};

struct ZScore : Scaler {
  std::string expression(const Values& values) const override {
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    double squares = 0, size = 0;
    for (const double value : values) {
      squares += (value - mean) * (value - mean);
      size = std::max(size, std::abs(value));
    }
    double divisor = std::sqrt(squares / count);
    if (divisor <= 1e-10 * size) divisor = size > 0 ? size : 1;  // scaling must not magnify rounding noise
    return text(std::setprecision(17), "(x - ", mean, ") / ", divisor);
  }
};

struct Written : Activation {
  explicit Written(std::string source) : formula(std::move(source)) {}
  std::string expression() const override { return formula; }
  std::string formula;
};

}  // namespace

Plugins standard_plugins() {
  return {.interpolators = {{"Const", std::make_shared<Held>()},
                            {"Linear", std::make_shared<Straight>()},
                            {"Step", std::make_shared<HeldFromZero>()},
                            {"Sum", std::make_shared<RunningTotal>()}},
          .scalers = {{"None", std::make_shared<Unscaled>()}, {"ZScore", std::make_shared<ZScore>()}},
          .activations = {{"Lin", std::make_shared<Written>("x")},
                          {"Sigm", std::make_shared<Written>("sigmoid(x)")},
                          {"Tanh", std::make_shared<Written>("tanh(x)")},
                          {"ReLU", std::make_shared<Written>("max(x, 0.0)")},
                          {"SoftPlus", std::make_shared<Written>("softplus(x)")}},
          .clustering = std::make_shared<KMeans>()};
}

}  // namespace hybridfit
