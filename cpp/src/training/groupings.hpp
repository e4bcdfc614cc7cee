// Which runs of a training belong together, by the columns that `per` names.
#pragma once

#include "data/run_set.hpp"
#include "fitting/objective.hpp"
#include "hybridfit/training.hpp"

namespace hybridfit {

/// The groups under one column.
struct Grouping {
  std::string column;
  std::vector<std::string> labels;     ///< ascending
  std::vector<std::vector<int>> runs;  ///< of each group
  std::vector<int> of_runs;            ///< the group of each run
  /// The place of each group among those of this column in its family; empty if `is_by_run`.
  std::vector<int> places;

  /// Whether each run is a group of its own.
  bool is_by_run() const { return labels.size() == of_runs.size() && labels.size() > 1; }
};

struct Groupings {
  /// Throws LimitError where columns cross in too many groups.
  Groupings(const Equations& equations, const RunSet& data);

  /// Changes the boots, so that each trains on every group. A column with a group for each run is exempt.
  void keep_in_training(std::vector<Split>& boots) const;
  void describe(const RunSet& data, Overview& overview) const;

  std::vector<Grouping> columns;  ///< in the order of Equations::group_columns
  /// Of each run. Runs that share a group under any column are of one family, and families share no unknowns
  /// but the model's own. With a single column, each group is a family.
  std::vector<int> families;

 private:
  void find_families(int runs);
  /// Whether the other training runs leave no group of this one empty.
  bool can_spare(int run, const std::vector<bool>& trains) const;
};

}  // namespace hybridfit
