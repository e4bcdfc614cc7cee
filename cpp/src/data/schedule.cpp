#include "data/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"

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
    find_start();
    find_firings();
    for (const Signal& signal : equations_.signals) {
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
  std::string about(const std::string& message) const {
    return text("Run '", schedule_.name, "': ", message);
  }

  /// The first state that neither a sample at this time nor [initial] gives, or -1.
  int unknown_state(int time) const {
    for (int i = 0; i < length(process_.states); ++i) {
      const State& state = process_.states[i];
      if (state.fit || !std::isnan(rows_.mean(rows_.column(state.name), time))) continue;
      const auto given = std::ranges::find(equations_.initial, i, &InitialValue::state);
      if (given == equations_.initial.end()) return i;
      for (const int variable : equations_.graph.variables({given->value})) {
        const int output = variable - equations_.layout.samples;
        if (output >= 0 && output < length(process_.outputs) && std::isnan(sample(output, time))) return i;
      }
    }
    return -1;
  }

  double sample(int output, int time) const {
    return rows_.mean(rows_.column(process_.outputs[output].name), time);
  }

  bool is_sampled(int time) const {
    for (int output = 0; output < length(process_.outputs); ++output)
      if (!std::isnan(sample(output, time))) return true;
    return false;
  }

  std::string remedy() const {
    return text(" Give '", late_state_,
                "' a sample on the run's first row, or a value under [initial]: a number, ",
                "an expression or { fit = true }.");
  }

  void find_start() {
    const std::vector<double>& times = rows_.times();
    int start = 0, skipped_samples = 0;
    for (int unknown; start < length(times) && (unknown = unknown_state(start)) >= 0; ++start) {
      const bool sampled = is_sampled(start);
      if (sampled || skipped_samples == 0) late_state_ = process_.states[unknown].name;
      skipped_samples += sampled;
    }
    if (start == length(times)) {
      for (const State& state : process_.states)
        if (!state.fit && state.initial.empty() && rows_.means(rows_.column(state.name), 0).times.empty())
          late_state_ = state.name;
      throw DataError(about(
          text("there is no row on which every state is known; '", late_state_, "' is missing.", remedy())));
    }
    if (skipped_samples > 1)
      throw DataError(
          about(text("every state is first known at time ", times[start], ", for want of '", late_state_,
                     "', and starting there would skip ", skipped_samples, " sampled rows.", remedy())));
    if (skipped_samples == 1)
      warnings_.push_back(about(text("it starts at time ", times[start],
                                     ", which skips one sampled row that lacks '", late_state_, "'.")));

    schedule_.skipped_times = start;
    schedule_.times.assign(times.begin() + start, times.end());
    for (const State& state : process_.states)
      schedule_.start.push_back(rows_.mean(rows_.column(state.name), start));
    for (int output = 0; output < length(process_.outputs); ++output)
      schedule_.start_samples.push_back(sample(output, start));
  }

  void find_firings() {
    for (int event = 0; event < length(process_.events); ++event) {
      const Cells* amounts = rows_.column(process_.events[event].name);
      for (int time = 0; amounts && time < length(rows_.times()); ++time) {
        for (std::size_t row = rows_.first(time); row < rows_.first(time + 1); ++row) {
          const double amount = (*amounts)[row];
          if (std::isnan(amount) || amount == 0) continue;
          if (time < schedule_.skipped_times)
            throw DataError(about(text("the event '", process_.events[event].name, "' at time ",
                                       rows_.times()[time], " comes before every state is known, at time ",
                                       schedule_.times[0], ".", remedy())));
          schedule_.firings.push_back({rows_.times()[time], event, amount});
        }
      }
    }
    // Sorting by amount too makes the order of the rows irrelevant.
    std::ranges::sort(schedule_.firings, {},
                      [](const Firing& f) { return std::tuple(f.time, f.event, f.amount); });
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

    Curve curve = interpolated(series, interpolator, input);
    if (series.times[0] <= start) return curve;
    if (!before && series.times[0] - start > 0.1 * (1 + 1e-9) * (schedule_.times.back() - start))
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
  std::string late_state_;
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
