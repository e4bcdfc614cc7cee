#include "fitting/unknowns.hpp"

#include <algorithm>
#include <cmath>

namespace hybridfit {

double Transform::value(double unknown) const {
  return std::clamp(scale * (logarithmic ? std::exp(unknown) : unknown), min, max);
}

double Transform::unknown(double value) const {
  return logarithmic ? std::log(std::max(value / scale, 1e-30)) : value / scale;
}

void Unknowns::decode(const Vector& values, Point& point) const {
  point.coefficients.weights = values.data();
  point.coefficients.parameters.clear();
  point.parameter_slopes.clear();
  for (int i = weights; i < shared(); ++i) {
    point.coefficients.parameters.push_back(transform(i).value(values[i]));
    point.parameter_slopes.push_back(transform(i).slope(values[i]));
  }
  point.start_slopes.clear();
  for (const Transform& start : starts) point.start_slopes.push_back(start.scale);
  point.starts.clear();
  point.mean_starts.assign(starts.size(), 0);
  for (int i = shared(); i < size(); ++i) {
    point.starts.push_back(transform(i).value(values[i]));
    point.mean_starts[(i - shared()) % length(starts)] += point.starts.back() / runs;
  }
}

}  // namespace hybridfit
