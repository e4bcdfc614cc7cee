// From the unknowns of the groups to what a member keeps of them.
#pragma once

#include "training/group_blocks.hpp"

namespace hybridfit {

/// Gives the member its groups, and makes it their mean.
void describe_groups(const Problem& problem, const Unknowns& unknowns, const Vector& values, Member& member);

/// The errors of the groups' parameters. `solve` multiplies by the covariance of the unknowns, and `place` is
/// that of a shared block in a member's covariance.
void describe_group_errors(const Problem& problem, const Unknowns& unknowns, const Vector& values,
                           const std::function<void(Vector&)>& solve,
                           const std::function<int(int block)>& place, Member& member);

}  // namespace hybridfit
