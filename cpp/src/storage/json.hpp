// Models and their members as JSON text.
#pragma once

#include <string>

#include "model/ensemble.hpp"

namespace hybridfit {

/// Numbers that are not finite become null.
std::string write_member(const Member& member);
/// Of any format version. Absent and null keys keep their defaults. Throws StudyError, naming the key.
Member read_member(const std::string& text);

std::string write_model_file(const ModelData& data);
/// Here every key must be present. Throws ModelError.
ModelData read_model_file(const std::string& text);

}  // namespace hybridfit
