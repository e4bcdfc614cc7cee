#include "storage/json.hpp"

#include <fstream>
#include <sstream>
#include <type_traits>
#include <utility>

#include "hybridfit/errors.hpp"
#include "storage/fields.hpp"
#include "storage/migrations.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

constexpr const char* kFormat = "hybridfit-model";

template <class T, template <class...> class Template>
constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

template <class T>
Json written(const T& value) {
  if constexpr (kIs<T, std::optional>) {
    return value ? written(*value) : Json();
  } else if constexpr (kIs<T, std::vector>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(written(item));
    return list;
  } else if constexpr (std::is_enum_v<T>) {
    return enumerators(value)[static_cast<int>(value)];
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || kIs<T, std::map>) {
    return value;
  } else {
    Json object = Json::object();
    Fields<T>::visit(value, [&](const char* key, const auto& field) { object[key] = written(field); });
    return object;
  }
}

struct Reader {
  bool complete;  ///< whether every key must be there

  static void expect(bool holds, const char* key, const char* what) {
    if (!holds) throw StudyError(text("'", key, "' must be ", what, "."));
  }

  template <class T>
  void read(const Json& json, const char* key, T& value) const {
    if constexpr (kIs<T, std::optional>) {
      if (!json.is_null()) read(json, key, value.emplace());
    } else if constexpr (kIs<T, std::vector>) {
      expect(json.is_array(), key, "a list");
      value.clear();
      for (const Json& item : json) read(item, key, value.emplace_back());
    } else if constexpr (kIs<T, std::map>) {
      expect(json.is_object(), key, "an object");
      for (const auto& [name, item] : json.items()) read(item, key, value[name]);
    } else if constexpr (std::is_enum_v<T>) {
      const auto names = enumerators(value);
      const auto found = std::ranges::find_if(names, [&](const char* name) { return json == name; });
      expect(found != names.end(), key, ("one of " + listed({names.begin(), names.end()})).c_str());
      value = static_cast<T>(found - names.begin());
    } else if constexpr (std::is_same_v<T, bool>) {
      expect(json.is_boolean(), key, "true or false");
      value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      expect(json.is_number(), key, "a whole number");
      const bool fits = json.is_number_unsigned()
                            ? std::in_range<T>(json.get<std::uint64_t>())
                            : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
      if (!fits && json.get<double>() > 1e9)
        throw LimitError(text("'", key, "' is ", json.dump(), ", far past its limit."));
      expect(fits, key, std::is_signed_v<T> ? "a whole number" : "a whole number, 0 or more");
      value = json.get<T>();
    } else if constexpr (std::is_floating_point_v<T>) {
      expect(json.is_number() || json.is_null(), key, "a number");
      value = json.is_null() ? kMissing : json.get<double>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      expect(json.is_string(), key, "text");
      value = json.get<std::string>();
    } else {
      expect(json.is_object(), key, "an object");
      Fields<T>::visit(value, [&](const char* name, auto& field) {
        const auto found = json.find(name);
        expect(found != json.end() || !complete, name, "present");
        if (found != json.end() && (complete || !found->is_null())) read(*found, name, field);
      });
    }
  }
};

Json parsed(const std::string& source) {
  // Copying and printing JSON recurse, so its depth is bounded as it is read.
  const auto shallow = [](int depth, Json::parse_event_t, Json&) {
    if (depth > 32) throw StudyError("it is nested too deeply.");
    return true;
  };
  try {
    return Json::parse(source, shallow);
  } catch (const Json::exception& error) {
    throw StudyError(text("it is not valid JSON (", error.what(), ")."));
  }
}

std::string printed(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string write_member(const Member& member) { return printed(written(member)); }

Member read_member(const std::string& source) {
  Json json = parsed(source);
  migrate_member(json, 1);
  Member member;
  Reader{false}.read(json, "a member", member);
  return member;
}

std::string write_model_file(const ModelData& data) {
  Json file = {{"format", kFormat}, {"version", kFormatVersion}, {"reading", parsed(data.reading)}};
  file.update(written(data));
  return printed(file, 1) + "\n";
}

ModelData read_model_file(const std::string& source) {
  Json file = parsed(source);
  if (!file.is_object() || !file.contains("format") || file["format"] != kFormat)
    throw ModelError("This is not a hybridfit model file.");
  Reader::expect(file.contains("version") && file["version"].is_number_integer() && file["version"] >= 1,
                 "version", "a whole number from 1");
  if (file["version"] > kFormatVersion)
    throw ModelError(text("The model file has format version ", file["version"].dump(),
                          ", which is newer than this hybridfit reads (", kFormatVersion,
                          "). Upgrade hybridfit."));
  migrate_model(file, file["version"].get<int>());
  ModelData data;
  Reader{true}.read(file, "the file", data);
  Reader::expect(file.contains("reading") && file["reading"].is_object(), "reading", "an object");
  data.reading = printed(file["reading"]);
  return data;
}

Model Model::from_json(const std::string& source) {
  try {
    return Model(std::make_shared<const Ensemble>(read_model_file(source)));
  } catch (const ModelError&) {
    throw;
  } catch (const Error& error) {
    throw ModelError(text("The model file is damaged: ", error.what()));
  }
}

Model Model::load(const std::filesystem::path& file) {
  std::ostringstream contents;
  if (!(contents << std::ifstream(file, std::ios::binary).rdbuf()))
    throw ModelError(text("Cannot read a model from ", file, "."));
  try {
    return from_json(contents.str());
  } catch (const ModelError& error) {
    throw ModelError(text(file.string(), ": ", error.what()));
  }
}

std::string Model::to_json() const { return write_model_file(ensemble_->data); }

}  // namespace hybridfit
