#include "model/groups.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hybridfit/errors.hpp"
#include "model/estimates.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// By how much groups differ, as a share, where there are too few to tell.
constexpr double kUsualGroupSpread = 0.2;

/// A spread with few degrees of freedom is itself uncertain.
double caution_for(double freedom) { return student_quantile(std::max(freedom, 3.0)) / kNormalQuantile; }

void take_parameters(const Process& process, const GroupFit& group, Member& member) {
  const int size = length(process.parameters) + length(process.states);
  for (int p = 0; p < length(process.parameters); ++p) {
    if (process.parameters[p].per != group.column) continue;
    member.parameters[p] = group.parameters[p], member.parameter_errors[p] = group.parameter_errors[p];
    std::vector<double>& covariance = member.variation.covariance;
    for (int other = 0; other < size && !group.covariance.empty(); ++other) {
      // How it goes with a parameter of another column's group is not known.
      const bool crossed = other < length(process.parameters) && !process.parameters[other].per.empty() &&
                           process.parameters[other].per != group.column;
      covariance[p * size + other] = covariance[other * size + p] =
          crossed ? 0 : group.covariance[p * size + other];
    }
  }
}

}  // namespace

void change_network(const Equations& equations, const GroupFit& group, Member& member) {
  for (int k = 0; k < length(group.biases); ++k) member.weights[equations.group_biases[k]] += group.biases[k];
  for (int j = 0; j < length(group.factors); ++j) {
    if (equations.exponents[j]) {
      member.rate_offsets[j] += group.factors[j];
    } else {
      member.rate_offsets[j] *= group.factors[j], member.rate_scales[j] *= group.factors[j];
    }
  }
}

const GroupFit* find_group(const Member& member, const std::string& column, const std::string& label) {
  const auto key = [](const GroupFit& group) { return std::tie(group.column, group.label); };
  const auto found = std::ranges::lower_bound(member.groups, std::tie(column, label), {}, key);
  return found != member.groups.end() && key(*found) == std::tie(column, label) ? &*found : nullptr;
}

std::vector<double> spreads_between_groups(const Equations& equations, const Member& member) {
  const Process& process = equations.process;
  const int parameters = length(process.parameters), rates = length(equations.exponents);
  std::vector<double> spreads(parameters + rates), counts(spreads.size());
  for (const GroupFit& group : member.groups) {
    for (int k = 0; k < length(spreads) && group.runs > 0; ++k) {
      if ((k < parameters ? process.parameters[k].per : process.network.per) != group.column) continue;
      spreads[k] += square(k < parameters ? group.parameters[k] - member.parameters[k]
                                          : std::min(group.gaps[k - parameters], 1.0));
      ++counts[k];
    }
  }
  const double of_all_rates = std::accumulate(spreads.begin() + parameters, spreads.end(), 0.0);
  for (int k = 0; k < length(spreads); ++k) {
    const double groups = counts[k], freedom = std::max(groups - 1, 1.0);
    if (groups == 0) continue;
    if (k >= parameters) {
      // A few groups may be alike by chance. So the other rates and the usual spread each count as one more.
      const double variance =
          (spreads[k] + of_all_rates / (rates * freedom) + square(kUsualGroupSpread)) / (groups + 1);
      spreads[k] = std::sqrt(variance * (1 + 1 / groups)) * caution_for(groups);
    } else {
      spreads[k] = groups > 1 ? std::sqrt(spreads[k] / freedom) * caution_for(freedom)
                              : kUsualGroupSpread * std::abs(member.parameters[k]);
    }
  }
  return spreads;
}

GroupEnsembles::GroupEnsembles(const Ensemble& ensemble) : ensemble_(ensemble) {
  if (ensemble.central_member().groups.empty()) return;
  bare_ = ensemble.data;
  for (Member& member : bare_.members) member.groups.clear();
}

Labels GroupEnsembles::known(const Labels& labels) const {
  Labels found = labels;
  std::erase_if(found, [&](const auto& each) {
    return !find_group(ensemble_.central_member(), each.first, each.second);
  });
  return found;
}

std::shared_ptr<const Ensemble> GroupEnsembles::of(const Labels& given) {
  const Labels labels = known(given);
  if (labels.empty()) return {std::shared_ptr<void>(), &ensemble_};
  if (const std::scoped_lock lock(mutex_); labels == last_labels_) return last_;

  ModelData data = bare_;
  for (int m = 0; m < length(data.members); ++m) {
    const Member& whole = ensemble_.data.members[m];
    for (const auto& [column, label] : labels) {
      const GroupFit& group = *find_group(whole, column, label);
      take_parameters(bare_.process, group, data.members[m]);
      if (column != bare_.process.network.per) continue;
      change_network(ensemble_.equations, group, data.members[m]);
      // A group is only known as well as the mean of its runs.
      for (double& spread : data.members[m].variation.rates)
        spread *= std::sqrt(1 + 1 / std::max(static_cast<double>(group.runs), 1.0));
    }
    if (labels.size() < ensemble_.equations.group_columns.size())
      std::ranges::copy_if(whole.groups, std::back_inserter(data.members[m].groups),
                           [&](const GroupFit& group) { return !labels.contains(group.column); });
  }
  if (labels.contains(data.process.network.per)) data.process.network.per.clear();
  for (Parameter& parameter : data.process.parameters)
    if (labels.contains(parameter.per)) parameter.per.clear();
  auto made = std::make_shared<const Ensemble>(std::move(data));
  const std::scoped_lock lock(mutex_);
  last_labels_ = labels;
  return last_ = std::move(made);
}

std::vector<std::vector<int>> GroupEnsembles::batches(std::span<const Schedule* const> runs,
                                                      std::vector<int> order, int size) const {
  std::vector<Labels> labels;
  for (const Schedule* run : runs) labels.push_back(known(run->groups));
  std::ranges::stable_sort(order, [&](int a, int b) { return labels[a] < labels[b]; });
  std::vector<std::vector<int>> found;
  for (const int run : order) {
    if (found.empty() || length(found.back()) == size || labels[found.back()[0]] != labels[run])
      found.emplace_back();
    found.back().push_back(run);
  }
  return found;
}

Model Model::for_group(const Labels& labels) const {
  const Member& member = ensemble_->central_member();
  for (const auto& [column, label] : labels) {
    if (find_group(member, column, label)) continue;
    std::vector<std::string> known;
    for (const GroupFit& group : member.groups)
      if (group.column == column) known.push_back(group.label);
    if (known.empty())
      throw DataError(text("The model has no groups by '", column, "'.",
                           suggestion(column, ensemble_->equations.group_columns)));
    throw DataError(text("Training had no ", column, " '", label, "', only ", listed(known), "."));
  }
  return labels.empty() ? *this : Model(GroupEnsembles(*ensemble_).of(labels));
}

std::vector<Group> Model::groups() const {
  const Process& process = this->process();
  std::vector<Member> bare = members();
  for (Member& member : bare) member.groups.clear();
  std::vector<Group> found;
  for (int g = 0; g < length(members()[0].groups); ++g) {
    const GroupFit& first = members()[0].groups[g];
    Group& group = found.emplace_back(Group{first.column, first.label});
    for (const Member& member : members()) group.runs = std::max(group.runs, member.groups[g].runs);
    std::vector<Member> trained;
    std::vector<Moments> rates(first.rates.size());
    for (int m = 0; m < length(bare); ++m) {
      const GroupFit& fit = members()[m].groups[g];
      if (fit.runs == 0 && group.runs > 0) continue;
      take_parameters(process, fit, trained.emplace_back(bare[m]));
      for (int j = 0; j < length(rates); ++j) rates[j].add(fit.rates[j]);
    }
    for (int p = 0; p < length(process.parameters); ++p)
      if (process.parameters[p].per == group.column)
        group.parameters.push_back(estimate_parameter(process, trained, p));
    for (const Moments& rate : rates) group.rates.push_back(rate.mean);
  }
  return found;
}

}  // namespace hybridfit
