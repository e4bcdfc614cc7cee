#include "data/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "data/first_row.hpp"
#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "support/plugin_lookup.hpp"

namespace hybridfit {
namespace {

class ScheduleBuilder {
 public:
  ScheduleBuilder(const Equations& equations, const Rows& rows, const Plugins& plugins,
                  std::vector<std::string>& warnings)
      : equations_(equations),
        process_(equations.process),
        rows_(rows),
        plugins_(plugins),
        warnings_(warnings) {}

  Schedule build() {
    schedule_.name = rows_.run().name;
    for (const std::string& column : equations_.group_columns) schedule_.groups[column] = label_under(column);
    begin_at(first_known_time(equations_, rows_, warnings_));
    for (int event = 0; event < length(process_.events); ++event) add_firings(event);
    // Sorting by amount too makes the order of the rows irrelevant.
    std::ranges::sort(schedule_.firings, {},
                      [](const Firing& f) { return std::tuple(f.time, f.event, f.amount); });
    for (const Signal& signal : equations_.signals) {
      if (signal.is_volume) check_volume(process_.inputs[signal.input]);
      schedule_.curves.push_back(signal.slope ? schedule_.curves[signal.input].slope()
                                              : curve_of(process_.inputs[signal.input]));
      if (signal.drives)
        for (const double time : schedule_.curves.back().jumps()) schedule_.breaks.push_back(time);
    }
    for (const Firing& firing : schedule_.firings) schedule_.breaks.push_back(firing.time);
    for (const double time : equations_.switch_times) schedule_.breaks.push_back(time);
    std::ranges::sort(schedule_.breaks);
    return std::move(schedule_);
  }

 private:
  std::string about(const std::string& message) const { return rows_.about(message); }

  const std::string& label_under(const std::string& column) const {
    const Run& run = rows_.run();
    if (const auto label = run.groups.find(column); label != run.groups.end()) return label->second;
    if (column == "run") return run.name;
    throw DataError(text("Run '", run.name, "' has no value of '", column,
                         "', by which the runs are grouped. Add that column to the data or to a run table."));
  }

  void begin_at(int first) {
    schedule_.skipped_times = first;
    schedule_.skipped_rows = rows_.first(first);
    schedule_.times.assign(rows_.times().begin() + first, rows_.times().end());
    for (const State& state : process_.states)
      schedule_.initial.push_back(rows_.mean(rows_.column(state.name), first));
    for (const Output& output : process_.outputs)
      schedule_.first_samples.push_back(rows_.mean(rows_.column(output.name), first));
  }

  void add_firings(int event) {
    const Event& described = process_.events[event];
    const Cells* amounts = rows_.column(described.name);
    if (!amounts)
      throw DataError(about(text("it has no column for the event '", described.name,
                                 "'. If the event never happens in this run, give it an empty one.")));
    for (int time = schedule_.skipped_times; time < length(rows_.times()); ++time) {
      std::map<double, std::size_t> seen;
      for (std::size_t row = rows_.first(time); row < rows_.first(time + 1); ++row) {
        const double amount = (*amounts)[row];
        if (std::isnan(amount) || amount == 0) continue;
        const auto [earlier, is_new] = seen.try_emplace(amount, row);
        if (!is_new && described.repeated == Repeated::refuse)
          throw DataError(about(
              text("the event '", described.name, "' is ", amount, " twice at time ", rows_.times()[time],
                   ", in ", rows_.describe(earlier->second), " and ", rows_.describe(row),
                   ". Write it on one row only, or say under [events.", described.name,
                   "] what is meant: repeated = \"once\" for a copy on a replicate's row, or \"each\".")));
        if (is_new || described.repeated == Repeated::each)
          schedule_.firings.push_back({rows_.times()[time], event, amount, row});
      }
    }
  }

  /// A volume that is logged as 0 is a gap in the log or a slip, and the equations would divide by it.
  void check_volume(const Input& input) const {
    const Cells* cells = rows_.column(input.name);
    bool filled = false;
    for (std::size_t row = rows_.first(schedule_.skipped_times); cells && row < cells->size(); ++row) {
      if (filled && (*cells)[row] <= 0)
        throw DataError(
            about(text("the input '", input.name, "' falls to ", (*cells)[row], " in ", rows_.describe(row),
                       ", but the equations divide by it. ", "Correct the cell, or leave it empty.")));
      filled |= (*cells)[row] > 0;
    }
  }

  Series logged_values(const Input& input) const {
    const Cells* cells = rows_.column(input.name);
    Series series;
    for (int time = 0; cells && time < length(rows_.times()); ++time) {
      std::size_t source = cells->size();
      for (std::size_t row = rows_.first(time); row < rows_.first(time + 1); ++row) {
        const double value = (*cells)[row];
        if (std::isnan(value)) continue;
        if (source == cells->size()) {
          source = row;
          series.add(rows_.times()[time], value);
        } else if (std::abs(value - (*cells)[source]) > 1e-12 * std::abs(value)) {
          throw DataError(
              about(text("the input '", input.name, "' has two values at time ", rows_.times()[time], ": ",
                         (*cells)[source], " in ", rows_.describe(source), " and ", value, " in ",
                         rows_.describe(row), ". Keep one of them.")));
        }
      }
    }
    return series;
  }

  Curve curve_of(const Input& input) {
    const Interpolator& interpolator = interpolator_named(plugins_, input.interpolation);
    const Series series = logged_values(input);
    const double start = schedule_.times.front();
    const int count = length(series.times), least = interpolator.least_values();
    const std::optional<double> before = interpolator.zero_before() ? 0 : input.missing;
    const std::string set_missing =
        text(" Log it, or say what it is until then: ", input.name, " = { interpolation = \"",
             input.interpolation, "\", missing = 0 }.");
    if (count == 0 && (input.missing || (before && least == 0))) return {{{start, {*before}}}};
    if (count == 0) throw DataError(about(text("the input '", input.name, "' has no values.", set_missing)));
    if (count < least)
      throw DataError(
          about(text("the input '", input.name, "' has ", count, count == 1 ? " value" : " values", ", and ",
                     input.interpolation, " needs at least ", least, ". Log more, or use Const.")));

    const double end = schedule_.times.back(), longest_gap = 0.1 * (1 + 1e-9) * (end - start);
    if (interpolator.has_slope() && count > 1 && !input.hold && end - series.times.back() > longest_gap)
      throw DataError(about(text("the input '", input.name, "' is last logged at time ", series.times.back(),
                                 ", more than a tenth of the run before its end at ", end,
                                 ". Log it to the end, or say that its last value holds: ", input.name,
                                 " = { interpolation = \"", input.interpolation, "\", hold = true }.")));

    Curve curve = interpolated(series, interpolator, input);
    if (series.times[0] <= start) return curve;
    if (!before && series.times[0] - start > longest_gap)
      throw DataError(
          about(text("the input '", input.name, "' is first logged at time ", series.times[0],
                     ", more than a tenth of the run after its start at ", start, ".", set_missing)));
    curve.pieces.insert(curve.pieces.begin(), {start, {before.value_or(series.values[0])}});
    return curve;
  }

  Curve interpolated(const Series& series, const Interpolator& interpolator, const Input& input) {
    Curve curve;
    const std::string place = about(text("input '", input.name, "': "));
    try {
      curve = Curve::through(series, interpolator, input.interpolation);
    } catch (const PluginError& error) {
      throw PluginError(place + error.what());
    } catch (const LimitError& error) {
      throw LimitError(place + error.what());
    }
    if (curve.degree() < 2) return curve;

    const auto [low, high] = std::ranges::minmax(series.values);
    double worst = 0, extreme = 0;
    for (int i = 0; i + 1 < length(curve.pieces); ++i) {
      for (const double share : {0.0, 0.25, 0.5, 0.75}) {
        const double value =
            value_of(curve.pieces[i], std::lerp(curve.pieces[i].start, curve.pieces[i + 1].start, share));
        if (const double excess = std::max(low - value, value - high); excess > worst)
          worst = excess, extreme = value;
      }
    }
    if (worst > 0.25 * (high - low) + 1e-9 * std::abs(high))
      warnings_.push_back(text(place, input.interpolation, " swings to ", roughly(extreme),
                               ", far outside the logged values (", low, " to ", high,
                               "). Hermite and Linear stay within them."));
    return curve;
  }

  const Equations& equations_;
  const Process& process_;
  const Rows& rows_;
  const Plugins& plugins_;
  std::vector<std::string>& warnings_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Equations& equations, const Rows& rows, const Plugins& plugins,
                       std::vector<std::string>& warnings) {
  return ScheduleBuilder(equations, rows, plugins, warnings).build();
}

void check_interpolators(const Equations& equations, const Plugins& plugins) {
  for (const Signal& signal : equations.signals) {
    const Input& input = equations.process.inputs[signal.input];
    if (signal.slope && !interpolator_named(plugins, input.interpolation).has_slope())
      throw StudyError(text(signal.name, " needs a slope, and the interpolation ", input.interpolation,
                            " has none. Use Linear or Hermite for the input '", input.name, "'."));
  }
}

}  // namespace hybridfit
