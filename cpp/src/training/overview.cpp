#include "training/overview.hpp"

#include <algorithm>

#include "support/messages.hpp"

namespace hybridfit {
namespace {

RunOverview describe_run(const Process& process, const Run& given, const SampledRun& run) {
  const Schedule& schedule = run.schedule;
  RunOverview overview{given.name,
                       given.test,
                       schedule.times.front(),
                       schedule.times.back(),
                       length(given.times),
                       static_cast<long>(schedule.skipped_rows),
                       {},
                       {}};
  std::vector<long> counts(process.outputs.size());
  for (const Sample& sample : run.samples.values)
    counts[sample.output] += sample.measured && sample.initial_state < 0;
  for (int o = 0; o < length(counts); ++o) overview.samples[process.outputs[o].name] = counts[o];
  for (int e = 0; e < length(process.events); ++e)
    overview.events[process.events[e].name] = std::ranges::count(schedule.firings, e, &Firing::event);
  return overview;
}

void warn_of_idle_parts(const Equations& equations, Overview& overview) {
  for (const std::string& output : overview.outputs)
    if (std::ranges::none_of(overview.runs,
                             [&](const RunOverview& run) { return !run.test && run.samples.at(output) > 0; }))
      overview.warnings.push_back(
          text("The output '", output, "' has no samples after the start of a training run."));
  for (int j = 0; j < length(equations.expressions.rates); ++j) {
    Exprs roots = equations.expressions.outputs;
    for (const Exprs& group : equations.expressions.events)
      roots.insert(roots.end(), group.begin(), group.end());
    roots.insert(roots.end(), equations.expressions.balances.begin(), equations.expressions.balances.end());
    if (!equations.graph.uses(roots, equations.layout.rates() + j, equations.layout.rates() + j + 1))
      overview.warnings.push_back(text("No equation uses the network output '",
                                       equations.process.network.outputs[j], "', so it is not fitted."));
  }
}

}  // namespace

void describe_data(const Process& given, const Equations& equations, const std::vector<Run>& runs,
                   const RunSet& data, Overview& overview) {
  const Process& process = equations.process;
  overview.runs.resize(runs.size());
  for (const auto* list : {&data.runs, &data.test_runs})
    for (const SampledRun& run : *list)
      overview.runs[run.source] = describe_run(process, runs[run.source], run);
  for (const RunOverview& run : overview.runs)
    for (const auto& entry : run.samples) overview.samples += run.test ? 0 : entry.second;
  overview.outputs = names_of(process.outputs);
  overview.spreads = data.spreads;
  for (int o = length(given.outputs); o < length(overview.outputs) && !given.outputs.empty(); ++o)
    overview.decisions.push_back(
        {"output", overview.outputs[o],
         text("'", overview.outputs[o],
              "' has samples, so it is an output too. To leave it out, set it to false under [outputs].")});
  if (!equations.initial.empty() && (process.initial_time != given.initial_time ||
                                     process.initial_on_first_row != given.initial_on_first_row))
    overview.decisions.push_back({"initial", "",
                                  "[initial] holds where the runs begin, though that is not at time 0. "
                                  "[data] start sets another time."});
}

void describe_boots(const Equations& equations, const RunSet& data, const std::vector<Split>& boots,
                    Overview& overview) {
  for (const Split& split : boots) {
    Boot& names = overview.boots.emplace_back();
    for (const int run : split.train) names.train.push_back(data.runs[run].schedule.name);
    for (const int run : split.valid) names.valid.push_back(data.runs[run].schedule.name);
  }
  warn_of_idle_parts(equations, overview);
  overview.holds_out_runs = overview.holds_out_stretches || boots[0].train.size() < data.runs.size();
  if (overview.holds_out_stretches)
    overview.decisions.push_back({"validation", "stretches",
                                  "The runs are few and long, so each boot is validated on stretches of them "
                                  "that it does not train on."});
  else if (equations.has_network() && boots[0].train.size() + boots[0].valid.size() > data.runs.size())
    overview.warnings.emplace_back(
        "Validation runs were also trained on, so valid_error is too optimistic. That is so with a single "
        "run, and with a ratio of 0 or 1. The default ratio is 1 for three runs or fewer.");
}

void describe_signs(const Equations& equations, Structure structure, const Member& constant_rates,
                    Overview& overview) {
  if (equations.has_network()) structure.layer_sizes = {0, length(constant_rates.weights)};
  for (const int state : Dynamics(equations, structure, constant_rates).held) {
    const std::string& name = equations.process.states[state].name;
    const Guard guard = structure.scales[state].guard;
    const char* reason = guard == Guard::declared ? "as the study says."
                         : guard == Guard::observed
                             ? "as its samples come down to 0 and no further."
                             : "on a guess, as it has no negative sample. A prediction that is held "
                               "there is out of the domain. Set nonnegative to true or false to settle it.";
    overview.decisions.push_back({"held at 0", name, text("'", name, "' is held at 0, ", reason)});
  }
}

}  // namespace hybridfit
