// The core's structures as JSON text: for the model file, and for the Python package.
#pragma once

#include <string>

#include "model/ensemble.hpp"

namespace hybridfit {

/// Numbers that are not finite become null. Instantiated in json.cpp for the structures that are stored or
/// sent.
template <class Value>
std::string write_json(const Value& value);

/// Absent and null keys keep their defaults. Throws StudyError, naming the key.
template <class Value>
Value read_json(const std::string& text);

/// Of any format version.
Member read_member(const std::string& text);

std::string write_model_file(const ModelData& data);
/// Here every key must be present. Throws ModelError.
ModelData read_model_file(const std::string& text);

}  // namespace hybridfit
