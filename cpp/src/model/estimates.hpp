// What the members say together.
#pragma once

#include "hybridfit/model.hpp"

namespace hybridfit {

/// The members' mean. Its uncertainty is that of each fit and their disagreement together.
Estimate estimate_parameter(const Process& process, const std::vector<Member>& members, int parameter);

/// Medians, so that no single member sets it. Empty unless every member has learned the noise.
Variation common_variation(const std::vector<Member>& members);

}  // namespace hybridfit
