#include "data/first_row.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

bool has_sample(const Rows& rows, const std::string& name, int time) {
  return !std::isnan(rows.mean(rows.column(name), time));
}

/// The first state that neither a sample at this time nor [initial] gives, or -1.
int unknown_state(const Equations& equations, const Rows& rows, int time) {
  const Process& process = equations.process;
  for (int i = 0; i < length(process.states); ++i) {
    if (process.states[i].fit || has_sample(rows, process.states[i].name, time)) continue;
    const auto given = std::ranges::find(equations.initial, i, &InitialValue::state);
    if (given == equations.initial.end()) return i;
    for (const int variable : equations.graph.variables({given->value})) {
      const int output = variable - equations.layout.samples;
      if (output >= 0 && output < length(process.outputs) &&
          !has_sample(rows, process.outputs[output].name, time))
        return i;
    }
  }
  return -1;
}

/// Whether a value from [initial] is worked out from an input that changes in this run.
bool follows_a_log(const Equations& equations, const Rows& rows, const InitialValue& given) {
  const Layout& layout = equations.layout;
  return std::ranges::any_of(equations.graph.variables({given.value}), [&](int variable) {
    if (variable < layout.inputs || variable >= layout.slopes) return false;
    const Series log = rows.means(rows.column(equations.process.inputs[variable - layout.inputs].name), 0);
    return !log.values.empty() && std::ranges::min(log.values) < std::ranges::max(log.values);
  });
}

void check_initial_time(const Equations& equations, const Rows& rows, int first) {
  const Process& process = equations.process;
  const double time = rows.times()[first], meant = process.initial_time.value_or(0);
  const double span = rows.times().back() - rows.times().front();
  if (process.initial_on_first_row || std::abs(time - meant) <= 1e-8 * span) return;
  for (const InitialValue& given : equations.initial) {
    const State& state = process.states[given.state];
    if (state.fit || has_sample(rows, state.name, first) || holds_at_any_time(equations, given) ||
        follows_a_log(equations, rows, given))
      continue;
    throw DataError(rows.about(text("it begins at time ", time, " with no sample of '", state.name,
                                    "', and [initial] gives '", state.name, "' at time ", meant, ". Give '",
                                    state.name, "' a sample on that row, or give the run from time ", meant,
                                    " on. In a study, [data] start = ", meant,
                                    " begins each run at that time, and start = \"first\" ",
                                    "applies [initial] on each run's first row.")));
  }
}

std::string remedy_for(const std::string& state) {
  return text(" Give '", state, "' a sample on the run's first row, or a value under [initial]: a number, ",
              "an expression or { fit = true }.");
}

}  // namespace

bool holds_at_any_time(const Equations& equations, const InitialValue& given) {
  const Layout& layout = equations.layout;
  const Graph& graph = equations.graph;
  if (graph.uses({given.value}, 0, layout.inputs) ||
      graph.uses({given.value}, layout.slopes, layout.parameters))
    return true;
  return graph.equals(equations.expressions.balances[given.state], 0) &&
         std::ranges::all_of(equations.expressions.events, [&](const Exprs& event) {
           return graph[event[given.state]].variable == given.state;
         });
}

int first_known_time(const Equations& equations, const Rows& rows, std::vector<std::string>& warnings) {
  const Process& process = equations.process;
  const std::vector<double>& times = rows.times();
  const double span = times.back() - times.front();
  int first = 0, skipped_samples = 0;
  while (process.initial_time && first + 1 < length(times) &&
         times[first] < *process.initial_time - 1e-8 * span)
    ++first;
  const int earliest = first;

  std::string late;
  for (int unknown; first < length(times) && (unknown = unknown_state(equations, rows, first)) >= 0;
       ++first) {
    const bool sampled = std::ranges::any_of(
        process.outputs, [&](const Output& output) { return has_sample(rows, output.name, first); });
    if (sampled || skipped_samples == 0) late = process.states[unknown].name;
    skipped_samples += sampled;
  }
  if (first == length(times)) {
    for (const State& state : process.states)
      if (!state.fit && state.initial.empty() && rows.means(rows.column(state.name), 0).times.empty())
        late = state.name;
    throw DataError(rows.about(
        text("there is no row on which every state is known; '", late, "' is missing.", remedy_for(late))));
  }
  if (skipped_samples > 1)
    throw DataError(rows.about(text("every state is first known at time ", times[first], ", for want of '",
                                    late, "', and starting there would skip ", skipped_samples,
                                    " sampled rows.", remedy_for(late))));
  for (const Event& event : process.events) {
    const Series amounts = rows.means(rows.column(event.name), earliest);
    for (int k = 0; k < length(amounts.times) && amounts.times[k] < times[first]; ++k)
      if (amounts.values[k] != 0)
        throw DataError(rows.about(text("the event '", event.name, "' at time ", amounts.times[k],
                                        " comes before every state is known, at time ", times[first], ".",
                                        remedy_for(late))));
  }
  check_initial_time(equations, rows, first);
  if (skipped_samples == 1)
    warnings.push_back(rows.about(
        text("it starts at time ", times[first], ", which skips one sampled row that lacks '", late, "'.")));
  return first;
}

Process with_initial_time(Process process, const std::vector<Run>& runs) {
  if (process.initial_time || process.initial_on_first_row || runs.empty()) return process;
  std::vector<double> firsts;
  bool own_origin = true, bare_first_rows = true;
  for (const Run& run : runs) {
    const Rows rows(run);
    const double first = firsts.emplace_back(rows.times().front());
    const auto sampled = [&](const auto& quantity) { return has_sample(rows, quantity.name, 0); };
    const bool has_state = std::ranges::any_of(process.states, sampled);
    own_origin &= has_state && std::abs(first) > rows.times().back() - first;
    bare_first_rows &= !has_state && std::ranges::none_of(process.outputs, sampled);
  }
  const bool together = std::ranges::min(firsts) == std::ranges::max(firsts);
  if (together && firsts[0] != 0 && (own_origin || bare_first_rows)) process.initial_time = firsts[0];
  process.initial_on_first_row = !together && own_origin;
  return process;
}

}  // namespace hybridfit
