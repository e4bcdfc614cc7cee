// The model of one group of runs is an ensemble of its own, with the group's values worked into its members.
// So nothing that simulates, forecasts or exports needs to know of groups.
#pragma once

#include <span>

#include "data/schedule.hpp"
#include "model/ensemble.hpp"

namespace hybridfit {

/// Null if training had no such group.
const GroupFit* find_group(const Member& member, const std::string& column, const std::string& label);

/// Works a group's biases and factors into a member.
void change_network(const Equations& equations, const GroupFit& group, Member& member);

/// For each coefficient: how far that of a group which training never saw may lie from the typical one, as a
/// standard deviation.
std::vector<double> spreads_between_groups(const Equations& equations, const Member& member);

/// Safe to use from several threads. The ensemble must not change meanwhile.
class GroupEnsembles {
 public:
  explicit GroupEnsembles(const Ensemble& ensemble);

  /// Those of the labels that training had.
  Labels known(const Labels& labels) const;
  /// Under a column with no known label, it stays the model of the typical group.
  std::shared_ptr<const Ensemble> of(const Labels& labels);
  /// The runs in this order, but for those of one group, which come together. Each batch has up to `size`
  /// runs of one group.
  std::vector<std::vector<int>> batches(std::span<const Schedule* const> runs, std::vector<int> order,
                                        int size) const;

 private:
  const Ensemble& ensemble_;
  ModelData bare_;  ///< without the members' groups
  std::mutex mutex_;
  Labels last_labels_;
  std::shared_ptr<const Ensemble> last_;  ///< groups are taken one after another, so one is enough to keep
};

}  // namespace hybridfit
