#include "data/curve.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "support/lanes.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

int degree_of(const Piece& piece) {
  const auto& c = piece.coefficients;
  return c[3] != 0 ? 3 : c[2] != 0 ? 2 : c[1] != 0 ? 1 : 0;
}

}  // namespace

double value_of(const Piece& piece, double time) {
  const auto& c = piece.coefficients;
  const double s = time - piece.start;
  return c[0] + s * (c[1] + s * (c[2] + s * c[3]));
}

Curve Curve::through(const Series& series, const Interpolator& interpolator, const std::string& name) {
  Curve curve{interpolator.pieces(series.times, series.values)};
  std::vector<Piece>& pieces = curve.pieces;
  const auto finite = [](const Piece& piece) {
    return std::ranges::all_of(piece.coefficients, [](double c) { return std::isfinite(c); });
  };
  const auto out_of_order = [](const Piece& a, const Piece& b) { return !(a.start < b.start); };
  if (pieces.empty() || pieces.front().start != series.times.front() || degree_of(pieces.back()) != 0 ||
      !std::ranges::all_of(pieces, finite) ||
      std::ranges::adjacent_find(pieces, out_of_order) != pieces.end())
    throw PluginError(text("The interpolator '", name, "' must give finite pieces in the order of time, ",
                           "from the first time on, and end with a constant one."));

  const auto same_value = [](const Piece& a, const Piece& b) {
    return degree_of(a) == 0 && a.coefficients == b.coefficients;
  };
  pieces.erase(std::unique(pieces.begin(), pieces.end(), same_value), pieces.end());
  pieces.shrink_to_fit();
  return curve;
}

int Curve::piece_at(double time) const {
  const auto after = std::ranges::upper_bound(pieces, time, {}, &Piece::start);
  return std::max(static_cast<int>(after - pieces.begin()) - 1, 0);
}

double Curve::at(double time) const { return value_of(pieces[piece_at(time)], time); }

double Curve::just_before(double time) const {
  return value_of(pieces[piece_at(std::nextafter(time, -kInfinity))], time);
}

double Curve::mean(double from, double to) const {
  double integral = 0, begin = from;
  for (int i = piece_at(from); begin < to; ++i) {
    const double end = i + 1 < length(pieces) ? std::min(pieces[i + 1].start, to) : to;
    const auto value = [&](double time) { return value_of(pieces[i], time); };
    integral +=
        (end - begin) / 6 * (value(begin) + 4 * value((begin + end) / 2) + value(end));  // exact for cubics
    begin = end;
  }
  return integral / (to - from);
}

void Curve::split_at(double time) {
  const int at = piece_at(time);
  const auto& c = pieces[at].coefficients;
  const double s = time - pieces[at].start;
  if (s <= 0) return;
  const Piece rest{
      time, {value_of(pieces[at], time), c[1] + s * (2 * c[2] + 3 * s * c[3]), c[2] + 3 * s * c[3], c[3]}};
  pieces.insert(pieces.begin() + at + 1, rest);
}

Curve Curve::slope() const {
  Curve derivative = *this;
  for (Piece& piece : derivative.pieces) {
    const auto c = piece.coefficients;
    piece.coefficients = {c[1], 2 * c[2], 3 * c[3], 0};
  }
  return derivative;
}

int Curve::degree() const {
  int highest = 0;
  for (const Piece& piece : pieces) highest = std::max(highest, degree_of(piece));
  return highest;
}

std::vector<double> Curve::jumps() const {
  std::vector<double> times;
  for (int i = 1; i < length(pieces); ++i) {
    const double left = value_of(pieces[i - 1], pieces[i].start), right = pieces[i].coefficients[0];
    const double rounding = 1e-11 * (std::abs(right) + std::abs(pieces[i - 1].coefficients[0]));
    if (std::abs(left - right) > rounding) times.push_back(pieces[i].start);
  }
  return times;
}

}  // namespace hybridfit
