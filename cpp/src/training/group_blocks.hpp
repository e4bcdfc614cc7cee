// The unknowns by which groups of runs differ, and their priors.
//
// A group has a factor on each rate, which is all that a faster or slower clone needs. It also shifts the
// biases of the network, as an indicator input would, which changes the shape of the rates. Each kind of
// change scatters around 0 with a spread that is learned, so that a group with few runs borrows from the
// others.
#pragma once

#include "fitting/levenberg_marquardt.hpp"
#include "training/problem.hpp"

namespace hybridfit {

/// The same unknowns, and the blocks of the groups.
Unknowns with_group_blocks(const Problem& problem, const Split& split, const Unknowns& unknowns);

/// Takes the groups' values over from other unknowns with the same group blocks.
void copy_group_values(const Unknowns& from, const Vector& values, const Unknowns& to, Vector& taken);

/// The block by which a group changes a quantity, or -1.
int group_block(const Unknowns& unknowns, int grouping, const std::vector<int>& runs, Quantity quantity,
                int index);

class GroupSpreads {
 public:
  explicit GroupSpreads(const Problem& problem) : problem_(&problem) {}

  void set_precisions(const Unknowns& unknowns, Vector& precisions) const;
  /// After an update. `determined` is the share of each unknown that the data decides.
  void adapt(LevenbergMarquardt& optimiser, const Vector& determined);
  /// What the blocks add to minus the logarithm of the evidence.
  double loss(const Unknowns& unknowns, const Vector& values) const;

 private:
  using Key = std::pair<Quantity, int>;
  double spread_of(const Block& block) const;

  const Problem* problem_;
  std::map<Key, double> spreads_;
  double unit_ = 0.01;  ///< the variance of a weighted residual
};

}  // namespace hybridfit
