#pragma once

#include <string>
#include <vector>

#include "hybridfit/plugins.hpp"

namespace hybridfit {

/// Values at strictly ascending times.
struct Series {
  std::vector<double> times, values;

  void add(double time, double value) {
    times.push_back(time);
    values.push_back(value);
  }
};

/// A piecewise cubic, continuous from the right. Its first and last pieces go on for ever.
struct Curve {
  /// Asks the interpolator, checks its answer and merges pieces that hold one value.
  static Curve through(const Series& series, const Interpolator& interpolator, const std::string& name);

  /// The index of the piece that holds at this time.
  int piece_at(double time) const;
  double at(double time) const;
  double just_before(double time) const;
  double mean(double from, double to) const;
  /// Makes a piece start at this time, and leaves the curve as it is.
  void split_at(double time);
  Curve slope() const;
  int degree() const;
  std::vector<double> jumps() const;

  std::vector<Piece> pieces;
};

double value_of(const Piece& piece, double time);

}  // namespace hybridfit
