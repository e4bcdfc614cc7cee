#include "data/rows.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "support/lanes.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {

Rows::Rows(const Run& run, std::optional<double> extra_time) : run_(run) {
  const auto refuse = [&](const std::string& reason) { throw DataError(about(reason)); };
  if (run.times.empty()) refuse("it has no rows.");
  if (!std::ranges::all_of(run.times, [](double time) { return std::isfinite(time); }) ||
      !std::ranges::is_sorted(run.times))
    refuse("its times must be finite and ascending.");
  for (const auto& [name, cells] : run.columns) {
    if (cells.size() != run.times.size()) refuse(text("column '", name, "' is not as long as the times."));
    if (std::ranges::any_of(cells, [](double cell) { return std::isinf(cell); }))
      refuse(text("column '", name, "' holds infinity."));
  }

  for (const auto& [name, sides] : run.censored) {
    if (!run.columns.contains(name) || sides.size() != run.times.size())
      refuse(text("the censored cells of '", name, "' do not match a column."));
    Cells& cells = halved_[name] = run.columns.at(name);
    for (std::size_t row = 0; row < cells.size(); ++row)
      if (sides[row] < 0 && cells[row] > 0) cells[row] /= 2;
  }

  const double span = run.times.back() - run.times.front();
  for (std::size_t row = 0; row < run.times.size(); ++row) {
    // Relative to the time itself, for logarithmic grids; and to the span, for clocks that start far from 0.
    const double time = run.times[row], size = std::abs(time);
    const double rounding = 1e-8 * std::min(size, span) + 1e-15 * (size + span);
    if (row > 0 && time - times_.back() <= rounding) continue;
    times_.push_back(time);
    firsts_.push_back(row);
  }
  firsts_.push_back(run.times.size());

  if (!extra_time || *extra_time > times_.back()) return;
  const auto next = std::ranges::lower_bound(times_, *extra_time - 1e-8 * span);
  if (*next <= *extra_time + 1e-8 * span) return;
  const long at = next - times_.begin();
  firsts_.insert(firsts_.begin() + at, std::size_t{firsts_[at]});
  times_.insert(next, *extra_time);
}

const Cells* Rows::column(const std::string& name) const {
  if (const auto found = halved_.find(name); found != halved_.end()) return &found->second;
  const auto found = run_.columns.find(name);
  return found == run_.columns.end() ? nullptr : &found->second;
}

double Rows::mean(const Cells* column, int time) const {
  if (!column) return kMissing;
  Moments cells;
  for (std::size_t row = first(time); row < first(time + 1); ++row) cells.add((*column)[row]);
  return cells.count ? cells.mean : kMissing;
}

Series Rows::means(const Cells* column, int from) const {
  Series series;
  for (int time = from; column && time < length(times_); ++time)
    if (const double value = mean(column, time); !std::isnan(value)) series.add(times_[time], value);
  return series;
}

std::string Rows::describe(std::size_t row) const {
  return run_.describe_row ? run_.describe_row(row) : text("row ", row + 1);
}

}  // namespace hybridfit
