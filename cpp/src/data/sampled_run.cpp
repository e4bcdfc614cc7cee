#include "data/sampled_run.hpp"

#include <algorithm>

namespace hybridfit {
namespace {

/// The items whose times are in [from, to].
template <class Item, class Time = std::identity>
std::vector<Item> between(const std::vector<Item>& items, double from, double to, Time time = {}) {
  return {std::ranges::lower_bound(items, from, {}, time), std::ranges::upper_bound(items, to, {}, time)};
}

Series part_of(const Series& series, double from, double to) {
  Series part{between(series.times, from, to), {}};
  const auto first =
      series.values.begin() + (std::ranges::lower_bound(series.times, from) - series.times.begin());
  part.values.assign(first, first + length(part.times));
  return part;
}

}  // namespace

SampledRun SampledRun::segment(int first, int last) const {
  const double from = samples.times[first], to = samples.times[last];
  SampledRun part{{.name = schedule.name,
                   .times = between(schedule.times, from, to),
                   .initial = schedule.initial,
                   .first_samples = schedule.first_samples,
                   .curves = {},
                   .firings = between(schedule.firings, from, to, &Firing::time),
                   .breaks = between(schedule.breaks, from, to),
                   .groups = schedule.groups},
                  {between(samples.times, from, to),
                   between(samples.values, first + (first > 0), last, &Sample::time),
                   {},
                   {}},
                  between(all_rows, from, to, &Stop::time),
                  between(corners, from, to, &Stop::time),
                  source};
  // The piece before the first holds the volume that a bolus at the start is added to.
  for (const Curve& curve : schedule.curves)
    part.schedule.curves.push_back({{curve.pieces.begin() + std::max(curve.piece_at(from) - 1, 0),
                                     curve.pieces.begin() + curve.piece_at(to) + 1}});
  for (Sample& sample : part.samples.values) sample.time -= first;
  for (const Series& series : samples.outputs) part.samples.outputs.push_back(part_of(series, from, to));
  for (const Series& series : samples.states) part.samples.states.push_back(part_of(series, from, to));
  return part;
}

}  // namespace hybridfit
