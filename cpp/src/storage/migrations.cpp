#include "storage/migrations.hpp"

namespace hybridfit {
namespace {

/// Calls `change` with the object at a path, or with each object of the list there.
template <class Change>
void for_objects(Json& file, const char* path, const Change& change) {
  const Json::json_pointer pointer(path);
  if (!file.contains(pointer)) return;
  Json& found = file[pointer];
  if (found.is_object()) return change(found);
  for (Json& item : found)
    if (item.is_object()) change(item);
}

void model_from_1(Json& file) {
  // Version 1 applied [initial] on any first row, and held a log that ended early.
  for_objects(file, "/process", [](Json& process) {
    process.update(
        {{"not_outputs", Json::array()}, {"initial_time", nullptr}, {"initial_on_first_row", true}});
  });
  for_objects(file, "/process/inputs", [](Json& input) { input["hold"] = true; });
  for (const char* path : {"/process/parameters", "/process/network"})
    for_objects(file, path, [](Json& entry) { entry["per"] = ""; });
  for_objects(file, "/process/states", [](Json& state) { state["exact"] = false; });
  for_objects(file, "/process/events", [](Json& event) { event["repeated"] = "each"; });
  for_objects(file, "/structure/scales", [](Json& scale) {
    if (scale["guard"] == "network") scale["guard"] = "observed";
    if (scale["guard"] == "strict") scale["guard"] = "declared";
  });
  for_objects(file, "/bands", [](Json& band) { band.update({{"model_factor", 1}, {"nonnegative", false}}); });
  file["central_member"] = 0;
  for_objects(file, "/domain", [](Json& domain) { domain["ranges"] = Json::array(); });
}

}  // namespace

void migrate_member(Json& member, int version) {
  if (version >= 2 || !member.is_object() || !member.contains("starts")) return;
  member["initial"] = Json(member["starts"]);
  member.erase("starts");
  const Json none = Json::array();
  member["parameter_freedom"] = member["groups"] = member["unseen_stretches"] = none;
  member["variation"] = {{"noise", none},   {"outlier_share", 0}, {"parameters", none}, {"rates", none},
                         {"initial", none}, {"covariance", none}, {"runs", 0}};
}

void migrate_model(Json& file, int version) {
  if (version < 2) model_from_1(file);
  for_objects(file, "/members", [&](Json& member) { migrate_member(member, version); });
}

}  // namespace hybridfit
