// The measurements that a fit is compared with.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/schedule.hpp"
#include "expression/compiler.hpp"

namespace hybridfit {

struct Sample {
  int time = 0;  ///< an index into Samples::times
  int output = 0;
  double value = 0;
  double sigma = kMissing;   ///< NaN until the default is known
  bool measured = true;      ///< or filled in by interpolation
  signed char censored = 0;  ///< -1 if the truth lies below `value`, 1 if above
  int initial_state = -1;  ///< the state whose initial value it gives, so that it has no residual of its own
  double share = 1;        ///< below 1 where it stands in several copies of a run

  /// A censored sample is only missed from the wrong side of its limit.
  double miss(double predicted) const { return (predicted - value) * censored > 0 ? 0 : predicted - value; }
};

struct Samples {
  std::vector<double> times;    ///< the run's start, then each time at which an output has a sample
  std::vector<Sample> values;   ///< in the order of the times, and then of the outputs
  std::vector<Series> outputs;  ///< the mean at each time, the start included
  std::vector<Series> states;   ///< likewise, with those that follow from the outputs
};

/// An output's own sigma.
class Sigma {
 public:
  Sigma(const Process& process, const Output& output);
  /// The data columns that it reads.
  const std::vector<std::string>& columns() const { return columns_; }
  /// Takes the measured value and then those columns.
  double operator()(const std::vector<double>& values) { return formula_(values)[0]; }
  double operator()(double value) { return formula_(value); }

 private:
  std::vector<std::string> columns_;
  Formula formula_;
};

/// Unless `sigmas_needed`, a sigma that cannot be worked out is NaN.
Samples read_samples(const Equations& equations, const Rows& rows, const Schedule& schedule,
                     bool sigmas_needed);

/// At each sampled time, fills in the outputs that lack a sample there.
void fill_in_samples(const Equations& equations, const Schedule& schedule, const Plugins& plugins,
                     Samples& samples);

/// A curve through one stretch of samples, valid from `from` to `to`.
struct Stretch {
  double from, to;
  Curve curve;
};

/// Interpolates between the samples, never across one of the ascending `cuts`. A sample at a cut ends the
/// stretch before it; `after` may give the value with which the next one begins, or NaN.
std::vector<Stretch> interpolate_between(const Series& series, const std::vector<double>& cuts,
                                         const Interpolator& interpolator, const std::string& name,
                                         const std::function<double(double cut)>& after);

/// The stretch with from < time <= to, or null.
const Stretch* stretch_at(const std::vector<Stretch>& stretches, double time);

/// NaN if the series has no value at just this time.
double value_at(const Series& series, double time);

}  // namespace hybridfit
