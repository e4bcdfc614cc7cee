// Reads the FMU's resources: the model file, and the description that the sources hold as C.
#pragma once

#include <charconv>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "hybridfit/errors.hpp"
#include "model/ensemble.hpp"
#include "support/messages.hpp"

namespace hf = hybridfit;

static std::filesystem::path folder_of(const std::string_view uri) {
  std::string_view rest = uri;
  const auto skip = [&](std::string_view prefix) {
    const bool there = rest.starts_with(prefix);
    if (there) rest.remove_prefix(prefix.size());
    return there;
  };
  if (!skip("file:"))
    throw hf::Error(hf::text("The location of the resources, '", uri, "', is not a file URI."));
  if (rest.starts_with("///") || rest.starts_with("//localhost/")) skip("//"), skip("localhost");
#ifdef _WIN32
  if (rest.size() > 2 && rest[2] == ':') skip("/");
#endif
  std::u8string path;
  while (!rest.empty()) {
    unsigned char byte = 0;
    const bool escaped = rest.size() >= 3 && rest[0] == '%' &&
                         std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr == &rest[1] + 2;
    path += static_cast<char8_t>(escaped ? byte : rest[0]);
    rest.remove_prefix(escaped ? 3 : 1);
  }
  return path;
}

/// `description` points into the rest, so this does not move.
class Resources {
 public:
  explicit Resources(const std::filesystem::path& folder)
      : model(with_any_start_time(hf::Model::load(folder / "model.json"))) {
    try {
      read(stored_ = Json::parse(std::ifstream(folder / "description.json")));
    } catch (const Json::exception& error) {
      throw hf::ModelError(hf::text("The FMU's description.json is damaged: ", error.what()));
    }
    if (description.members != hf::length(model.members()) ||
        description.states != hf::length(model.states()) ||
        description.inputs != hf::length(model.inputs()) ||
        description.outputs != hf::length(model.outputs()) || description.rates != hf::length(model.rates()))
      throw hf::ModelError("The FMU is damaged: its model.json belongs to another model.");
  }
  Resources(const Resources&) = delete;

  const hf::Model model;
  Description description{};

 private:
  using Json = nlohmann::json;

  /// In an FMU, [initial] holds wherever the host begins.
  static hf::Model with_any_start_time(const hf::Model& model) {
    hf::ModelData data = model.ensemble().data;
    data.process.initial_on_first_row = true;
    return hf::Model(std::make_shared<hf::Ensemble>(std::move(data)));
  }

  static const char* text_of(const Json& value) { return value.get_ref<const std::string&>().c_str(); }
  static double number_or(const Json& value, double absent) {
    return value.is_null() ? absent : value.get<double>();
  }

  void read(const Json& stored) {
    for (const Json& each : stored.at("variable"))
      variables_.push_back({text_of(each.at("name")), each.at("role"), each.at("index"), each.at("start"),
                            number_or(each.at("min"), -hf::kInfinity),
                            number_or(each.at("max"), hf::kInfinity), each.at("held")});
    for (const Json& each : stored.at("state"))
      states_.push_back({each.at("size"), each.at("floor"), each.at("guarded"), each.at("is_volume"),
                         each.at("has_initial"), each.at("fit"), each.at("output"), each.at("reads_sample"),
                         each.at("typical"), each.at("variance"),
                         number_or(each.at("only_sample"), hf::kInfinity)});
    for (const Json& each : stored.at("probe")) probes_.push_back({each.at("coordinate"), each.at("spread")});

    Description& d = description;
    d.guid = text_of(stored.at("guid")), d.duration = stored.at("duration");
    d.variable = variables_.data(), d.state = states_.data(), d.probe = probes_.data();
    const Json &counts = stored.at("counts"), &tables = stored.at("tables");
#define HYBRIDFIT_COUNT(name) counts.at(#name).get_to(d.name);
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(
        HYBRIDFIT_COUNT, members, central_member, states, inputs, outputs, rates, network_inputs, events,
        parameters, numbers, indicators, probes, variables, has_bands, has_covariance, uses_time))
#undef HYBRIDFIT_COUNT
    d.volume_input = stored.at("volume_input").get_to(volume_inputs_).data();
    d.slope_input = stored.at("slope_input").get_to(slope_inputs_).data();
    tables.get_to(tables_);
    d.member_numbers = tables_["member_numbers"].data();
    d.model_factor = tables_["model_factor"].data();
    d.covariance = tables_["covariance"].data();
  }

  Json stored_;
  std::vector<Variable> variables_;
  std::vector<State> states_;
  std::vector<Probe> probes_;
  std::vector<int> volume_inputs_, slope_inputs_;
  std::map<std::string, std::vector<double>> tables_;
};
