#include "data/run_set.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/first_row.hpp"
#include "equations/open_names.hpp"
#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

bool has_samples(const Run& run, const std::string& name, bool after_first_row) {
  const auto column = run.columns.find(name);
  if (run.test || column == run.columns.end() || column->second.size() != run.times.size()) return false;
  int count = 0;
  for (std::size_t row = 0, first = 0; row < run.times.size(); ++row) {
    if (std::isnan(column->second[row])) continue;
    if (count++ == 0) first = row;
    if (!after_first_row || run.times[row] > run.times[first]) return true;
  }
  return false;
}

}  // namespace

Process completed(Process process, const std::vector<Run>& runs) {
  // Beside outputs that the study names, a state with one sample in each run only has its initial value
  // there.
  const bool needs_later_samples = !process.outputs.empty() && !process.states.empty();
  for (const std::string& name : possible_outputs(process))
    if (std::ranges::any_of(runs,
                            [&](const Run& run) { return has_samples(run, name, needs_later_samples); }))
      process.outputs.push_back({name});
  return with_initial_time(std::move(process), runs);
}

RunSet::RunSet(const Equations& equations, const std::vector<Run>& all, const Plugins& plugins,
               std::vector<std::string>& warnings, ErrorEvaluation evaluation,
               std::span<const double> usual_sigmas) {
  const Process& process = equations.process;
  check_interpolators(equations, plugins);
  std::vector<Moments> values(process.outputs.size()), given_sigmas(values.size());
  std::set<std::string> names;
  for (int source = 0; source < length(all); ++source) {
    const Run& run = all[source];
    if (!names.insert(run.name).second)
      throw DataError(text("Two runs are called '", run.name, "'. Rename one."));
    const Rows rows(run, process.initial_time);
    Schedule schedule = make_schedule(equations, rows, plugins, warnings);
    Samples samples = read_samples(equations, rows, schedule, usual_sigmas.empty());
    if (!run.test) {
      for (int o = 0; o < length(values); ++o)
        if (const Cells* cells = rows.column(process.outputs[o].name))
          for (const double cell : *cells) values[o].add(cell);
      for (const Sample& sample : samples.values)
        if (sample.initial_state < 0) given_sigmas[sample.output].add(sample.sigma);
      if (evaluation == ErrorEvaluation::interpolated) fill_in_samples(equations, schedule, plugins, samples);
    }
    Grid all_rows = grid_through_all_rows(schedule, samples.times),
         corners = grid_through_corners(equations, schedule, samples.times);
    (run.test ? test_runs : runs)
        .push_back(
            {std::move(schedule), std::move(samples), std::move(all_rows), std::move(corners), source});
  }

  for (int o = 0; o < length(values); ++o) {
    spreads.push_back(values[o].spread());
    sigmas.push_back(!usual_sigmas.empty() && !process.outputs[o].sigma.empty() ? usual_sigmas[o]
                     : given_sigmas[o].count                                    ? given_sigmas[o].mean
                                                                                : spreads[o]);
  }
  for (auto* list : {&runs, &test_runs})
    for (SampledRun& run : *list)
      for (Sample& sample : run.samples.values)
        if (std::isnan(sample.sigma)) sample.sigma = sigmas[sample.output];
  std::vector<double> durations;
  for (const SampledRun& run : runs)
    if (const auto& times = run.schedule.times; times.size() > 1)
      durations.push_back(times.back() - times.front());
  if (!durations.empty()) duration = quantile(durations, 0.5);
}

bool RunSet::is_measured(int state) const {
  return std::ranges::any_of(runs, [&](const SampledRun& run) {
    const std::vector<double>& times = run.samples.states[state].times;
    return !times.empty() && times.back() > run.schedule.times[0];
  });
}

std::vector<double> RunSet::typical_inputs() const {
  std::vector<double> means(runs[0].schedule.curves.size());
  for (const SampledRun& run : runs)
    for (int s = 0; s < length(means); ++s)
      means[s] += run.schedule.curves[s].at(run.schedule.times[0]) / length(runs);
  return means;
}

}  // namespace hybridfit
