// The core's structures as JSON text: for the model file, and for the Python package.
#pragma once

#include <string>

#include "hybridfit/training.hpp"

namespace hybridfit {

struct ModelData;

/// Numbers that are not finite become null. Instantiated in json.cpp for the structures that are stored or
/// sent.
template <class Value>
std::string write_json(const Value& value);

/// Absent and null keys keep their defaults. Throws StudyError, naming the key.
template <class Value>
Value read_json(const std::string& text);

std::string write_model_file(const ModelData& data);
/// Here every key must be present. Throws ModelError.
ModelData read_model_file(const std::string& text);

}  // namespace hybridfit
