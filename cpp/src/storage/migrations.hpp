// Brings what an earlier version stored up to the present format.
#pragma once

#include <nlohmann/json.hpp>

namespace hybridfit {

using Json = nlohmann::ordered_json;

inline constexpr int kFormatVersion = 2;

/// Both leave whatever is damaged for the reader to refuse.
void migrate_model(Json& file, int version);
void migrate_member(Json& member, int version);

}  // namespace hybridfit
