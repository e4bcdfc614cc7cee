#include "training/groupings.hpp"

#include <algorithm>

#include "hybridfit/limits.hpp"
#include "support/messages.hpp"

namespace hybridfit {

Groupings::Groupings(const Equations& equations, const RunSet& data) {
  for (const std::string& column : equations.group_columns) {
    std::map<std::string, std::vector<int>> by_label;
    for (int run = 0; run < length(data.runs); ++run)
      by_label[data.runs[run].schedule.groups.at(column)].push_back(run);
    Grouping& grouping =
        columns.emplace_back(Grouping{column, {}, {}, std::vector<int>(data.runs.size()), {}});
    for (const auto& [label, runs] : by_label) {
      for (const int run : runs) grouping.of_runs[run] = length(grouping.labels);
      grouping.labels.push_back(label), grouping.runs.push_back(runs);
    }
  }
  if (!std::ranges::all_of(columns, &Grouping::is_by_run)) find_families(length(data.runs));
}

void Groupings::find_families(int runs) {
  families.assign(runs, -1);
  for (Grouping& grouping : columns)
    if (!grouping.is_by_run()) grouping.places.assign(grouping.labels.size(), -1);
  for (int first = 0, family = 0; first < runs; ++first) {
    if (families[first] >= 0) continue;
    std::vector<int> taken(columns.size());
    for (std::vector<int> open = {first}; !open.empty();) {
      const int run = open.back();
      open.pop_back();
      families[run] = family;
      for (int c = 0; c < length(columns); ++c) {
        const int group = columns[c].of_runs[run];
        if (columns[c].is_by_run() || columns[c].places[group] >= 0) continue;
        columns[c].places[group] = taken[c]++;
        open.insert(open.end(), columns[c].runs[group].begin(), columns[c].runs[group].end());
      }
    }
    check_limit(std::accumulate(taken.begin(), taken.end(), 0), limits::crossed_groups,
                "groups that share runs, under different columns of `per`");
    ++family;
  }
}

bool Groupings::can_spare(int run, const std::vector<bool>& trains) const {
  return std::ranges::all_of(columns, [&](const Grouping& grouping) {
    return grouping.is_by_run() || std::ranges::any_of(grouping.runs[grouping.of_runs[run]], [&](int other) {
             return other != run && trains[other];
           });
  });
}

void Groupings::keep_in_training(std::vector<Split>& boots) const {
  if (families.empty()) return;
  const std::vector<int> all = counting(length(families));
  std::vector<int> uses(all.size());
  for (const Split& split : boots)
    for (const int run : split.valid) ++uses[run];
  for (Split& split : boots) {
    const bool apart = split.train.size() + split.valid.size() == all.size();
    std::vector<bool> trains(all.size());
    for (const int run : split.train) trains[run] = true;
    const auto is_needed = [&](int run) { return !trains[run] && !can_spare(run, trains); };
    if (std::ranges::none_of(all, is_needed)) continue;
    for (const int run : all) {
      if (!is_needed(run)) continue;
      trains[run] = true;
      if (!apart) continue;
      // The run that has been validated least takes its place.
      int other = -1;
      for (const int each : all)
        if (trains[each] && (other < 0 || uses[each] < uses[other]) && can_spare(each, trains)) other = each;
      if (other >= 0) trains[other] = false, ++uses[other];
    }
    std::vector<int> rest;
    split.train.clear();
    for (const int run : all) (trains[run] ? split.train : rest).push_back(run);
    if (apart) split.valid = rest.empty() ? all : rest;
  }
}

void Groupings::describe(const RunSet& data, Overview& overview) const {
  for (const Grouping& grouping : columns) {
    if (grouping.is_by_run()) {
      overview.decisions.push_back(
          {"groups", grouping.column, text("Each run is a group of its own under '", grouping.column, "'.")});
      continue;
    }
    std::string sizes;
    for (int g = 0; g < std::min(length(grouping.labels), 12); ++g)
      sizes += text(g ? ", '" : "'", grouping.labels[g], "' (", grouping.runs[g].size(), ")");
    overview.decisions.push_back({"groups", grouping.column,
                                  text("The groups under '", grouping.column, "', with their runs, are ",
                                       sizes, grouping.labels.size() > 12 ? " and more." : ".")});
    if (grouping.labels.size() == 1)
      overview.warnings.push_back(text("All training runs have the ", grouping.column, " '",
                                       grouping.labels[0], "', so nothing shows how another would differ."));
    for (const SampledRun& run : data.test_runs)
      if (const std::string& label = run.schedule.groups.at(grouping.column);
          !std::ranges::binary_search(grouping.labels, label))
        overview.warnings.push_back(text("No training run has the ", grouping.column, " '", label,
                                         "' of the test run '", run.schedule.name,
                                         "', which is predicted as the typical one."));
  }
}

}  // namespace hybridfit
