#include "training/group_fits.hpp"

#include <cmath>

#include "model/groups.hpp"
#include "prediction/network.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// More points hardly change how a group's rates compare with the typical ones.
constexpr int kComparedPoints = 256;

/// One column's groups, at the values of a fit.
class ColumnFit {
 public:
  ColumnFit(const Problem& problem, int column, const Unknowns& unknowns, const Vector& values)
      : problem_(problem),
        column_(column),
        grouping_(problem.groupings.columns[column]),
        unknowns_(unknowns),
        values_(values) {}

  std::vector<GroupFit> describe(Member& member) {
    const Equations& equations = problem_.equations;
    for (int g = 0; g < length(grouping_.labels); ++g) {
      GroupFit& group = groups_.emplace_back(GroupFit{grouping_.column, grouping_.labels[g]});
      for (const int run : grouping_.runs[g])
        group.runs += !std::ranges::count(member.unseen_runs, problem_.data.runs[run].schedule.name);
      group.parameters = member.parameters, group.parameter_errors = member.parameter_errors;
    }
    for (int p = 0; p < length(member.parameters); ++p)
      if (equations.process.parameters[p].per == grouping_.column) take_parameter(p, member);
    if (equations.process.network.per == grouping_.column) take_rates(member), compare_rates(member);
    return std::move(groups_);
  }

 private:
  /// Of each group, around the mean of those that were trained on.
  struct Changes {
    std::vector<double> own;
    double mean = 0;
    Transform transform;
  };

  Changes changes_of(Quantity quantity, int index) const {
    Changes changes;
    Moments trained;
    for (const std::vector<int>& runs : grouping_.runs) {
      const int b = group_block(unknowns_, column_, runs, quantity, index);
      trained.add(changes.own.emplace_back(b < 0 ? kMissing : values_[unknowns_.position(b, runs[0])]));
      if (b >= 0) changes.transform = unknowns_.blocks()[b].transform;
    }
    changes.mean = trained.mean;
    for (double& own : changes.own) own = std::isnan(own) ? 0 : own - changes.mean;
    return changes;
  }

  void take_parameter(int p, Member& member) {
    const auto [own, mean, transform] = changes_of(Quantity::parameter, p);
    for (int g = 0; g < length(groups_); ++g)
      groups_[g].parameters[p] = transform.apply(member.parameters[p], mean + own[g]);
    member.parameters[p] = transform.apply(member.parameters[p], mean);
  }

  void take_rates(Member& member) {
    const Equations& equations = problem_.equations;
    GroupFit typical;
    const auto take = [&](Quantity quantity, int index, bool logarithmic,
                          std::vector<double> GroupFit::* list) {
      const Changes changes = changes_of(quantity, index);
      const auto value = [&](double change) { return logarithmic ? std::exp(change) : change; };
      (typical.*list).push_back(value(changes.mean));
      for (int g = 0; g < length(groups_); ++g) (groups_[g].*list).push_back(value(changes.own[g]));
    };
    for (int j = 0; j < length(equations.exponents); ++j)
      take(Quantity::rate_factor, j, !equations.exponents[j], &GroupFit::factors);
    for (int k = 0; k < length(equations.group_biases); ++k)
      take(Quantity::bias, k, false, &GroupFit::biases);
    change_network(equations, typical, member);
  }

  Points points_of(const std::vector<int>& runs) const {
    Points points;
    for (const int run : runs) {
      const auto& inputs = problem_.pilot.network_inputs[run];
      std::size_t count = inputs.empty() ? 1 : inputs[0].size();
      for (const auto& values : inputs) count = std::min(count, values.size());
      const std::size_t stride = 1 + count * runs.size() / kComparedPoints;
      for (std::size_t k = 0; k < count; k += stride) {
        std::vector<double>& point = points.emplace_back();
        for (const auto& values : inputs) point.push_back(values[k]);
      }
    }
    return points;
  }

  /// Where the group's own runs went.
  void compare_rates(const Member& member) {
    const Equations& equations = problem_.equations;
    const BareNetwork network(equations.process.network, problem_.structure, member);
    const int rates = length(equations.exponents);
    for (int g = 0; g < length(groups_); ++g) {
      GroupFit& group = groups_[g];
      const Points points = points_of(grouping_.runs[g]);
      std::vector<double> weights = member.weights;
      for (int k = 0; k < length(group.biases); ++k) weights[equations.group_biases[k]] += group.biases[k];
      const std::vector<double> typical = network.rates(member.weights, points),
                                own = network.rates(weights, points);
      for (int j = 0; j < rates; ++j) {
        Moments squares, gaps, products, differences;
        for (int at = j; at < length(own); at += rates) {
          const double rate =
              equations.exponents[j] ? own[at] + group.factors[j] : own[at] * group.factors[j];
          squares.add(square(typical[at])), products.add(rate * typical[at]);
          differences.add(rate - typical[at]), gaps.add(square(rate - typical[at]));
        }
        const bool shifts = equations.exponents[j] || squares.mean == 0;
        group.rates.push_back(shifts ? std::exp(differences.mean) : products.mean / squares.mean);
        group.gaps.push_back(std::sqrt(gaps.mean / (shifts ? 1 : squares.mean)));
      }
    }
  }

  const Problem& problem_;
  int column_;
  const Grouping& grouping_;
  const Unknowns& unknowns_;
  const Vector& values_;
  std::vector<GroupFit> groups_;
};

/// The derivatives by all unknowns of a shared block's quantity, as changed by the group block `own`, or -1.
Vector slopes_in_group(const Unknowns& unknowns, const Vector& values, int shared, int own, int run) {
  Vector slopes = Vector::Zero(unknowns.size());
  const Transform& first = unknowns.blocks()[shared].transform;
  const double typical = unknowns.value(shared, values);
  double& by_shared = slopes[unknowns.position(shared)] = first.logarithmic ? typical : first.scale;
  if (own < 0) return slopes;
  const Transform& second = unknowns.blocks()[own].transform;
  const double change = values[unknowns.position(own, run)];
  if (second.logarithmic) by_shared *= std::exp(change);
  slopes[unknowns.position(own, run)] = second.logarithmic ? second.apply(typical, change) : second.scale;
  return slopes;
}

}  // namespace

void describe_groups(const Problem& problem, const Unknowns& unknowns, const Vector& values, Member& member) {
  for (int c = 0; c < length(problem.groupings.columns); ++c)
    for (GroupFit& group : ColumnFit(problem, c, unknowns, values).describe(member))
      member.groups.push_back(std::move(group));
}

void describe_group_errors(const Problem& problem, const Unknowns& unknowns, const Vector& values,
                           const std::function<void(Vector&)>& solve, const std::function<int(int)>& place,
                           Member& member) {
  const std::vector<Parameter>& parameters = problem.equations.process.parameters;
  const int size = length(parameters) + problem.equations.state_count();
  auto group = member.groups.begin();
  for (int c = 0; c < length(problem.groupings.columns); ++c) {
    for (const std::vector<int>& runs : problem.groupings.columns[c].runs) {
      const auto slopes = [&](int b) {
        const int own = b < length(parameters) ? group_block(unknowns, c, runs, Quantity::parameter, b) : -1;
        return slopes_in_group(unknowns, values, b, own, runs[0]);
      };
      for (int p = 0; p < length(parameters); ++p) {
        if (parameters[p].per != group->column) continue;
        Vector column = slopes(p);
        solve(column);
        group->parameter_errors[p] =
            std::isnan(member.parameter_errors[p]) ? kMissing : std::sqrt(slopes(p).dot(column));
        group->covariance.resize(member.variation.covariance.size());
        for (int b = 0; b < unknowns.blocks_at(Level::shared) && !group->covariance.empty(); ++b)
          group->covariance[p * size + place(b)] = slopes(b).dot(column);
      }
      ++group;
    }
  }
}

}  // namespace hybridfit
