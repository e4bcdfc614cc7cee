// The C functions of FMI 2.0 for Co-Simulation. No exception passes through them.
#include "fmi2.hpp"

#include <charconv>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "hybridfit/errors.hpp"
#include "instance.hpp"
#include "support/messages.hpp"

namespace hybridfit::fmu {

struct Log {
  Callbacks callbacks;
  std::string instance;

  Status operator()(Status status, const std::string& message) const {
    if (callbacks.log)
      callbacks.log(callbacks.environment, instance.c_str(), status,
                    status == Status::error ? "logStatusError" : "logStatusWarning", "%s", message.c_str());
    return status;
  }
};

struct Component {
  Log log;
  Instance instance;
};

namespace {

template <class Work>
Status guarded(Component* component, const Work& work) {
  if (!component) return Status::error;
  try {
    work(component->instance);
    Status status = Status::ok;
    for (const std::string& warning : component->instance.take_warnings())
      status = component->log(Status::warning, warning);
    return status;
  } catch (const std::exception& error) {
    return component->log(Status::error, error.what());
  }
}

/// Calls `work(instance, i)` for each of `count` values.
template <class Work>
Status for_each(Component* component, std::size_t count, const Work& work) {
  return guarded(component, [&](Instance& instance) {
    for (std::size_t i = 0; i < count; ++i) work(instance, i);
  });
}

Status accept(Component* component) { return component ? Status::ok : Status::error; }

Status refuse(Component* component, const char* what) {
  return guarded(component, [&](Instance&) { throw Error(text("This FMU has no ", what, ".")); });
}

/// Hosts also ask for empty lists.
Status refuse_any(Component* component, std::size_t count, const char* what) {
  return count == 0 ? accept(component) : refuse(component, what);
}

std::filesystem::path folder_of(const std::string_view uri) {
  std::string_view rest = uri;
  const auto skip = [&](std::string_view prefix) {
    const bool there = rest.starts_with(prefix);
    if (there) rest.remove_prefix(prefix.size());
    return there;
  };
  if (!skip("file:")) throw Error(text("The location of the resources, '", uri, "', is not a file URI."));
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

Model load_resources(const char* uri, const char* guid) {
  const std::filesystem::path folder = folder_of(uri ? uri : "");
  Model model = Model::load(folder / "model.json");
  std::string own_guid;
  std::ifstream(folder / "guid.txt") >> own_guid;
  if (!guid || own_guid != guid)
    throw Error("modelDescription.xml belongs to another model: its GUID differs.");
  return model;
}

}  // namespace

HYBRIDFIT_EXPORT const char* fmi2GetTypesPlatform() { return "default"; }
HYBRIDFIT_EXPORT const char* fmi2GetVersion() { return "2.0"; }

HYBRIDFIT_EXPORT Component* fmi2Instantiate(const char* name, Interface kind, const char* guid,
                                            const char* resources, const Callbacks* callbacks, Boolean,
                                            Boolean) {
  const Log log{callbacks ? *callbacks : Callbacks{}, name ? name : ""};
  try {
    if (kind != Interface::co_simulation) throw Error("This FMU is for Co-Simulation only.");
    return new Component{log, Instance(load_resources(resources, guid))};
  } catch (const std::exception& error) {
    log(Status::error, error.what());
    return nullptr;
  }
}

HYBRIDFIT_EXPORT void fmi2FreeInstance(Component* c) { delete c; }

HYBRIDFIT_EXPORT Status fmi2SetupExperiment(Component* c, Boolean, double, double start_time, Boolean,
                                            double) {
  return guarded(c, [&](Instance& instance) { instance.set_start_time(start_time); });
}

HYBRIDFIT_EXPORT Status fmi2ExitInitializationMode(Component* c) {
  return guarded(c, [](Instance& instance) { instance.finish_initialising(); });
}

HYBRIDFIT_EXPORT Status fmi2Reset(Component* c) {
  return guarded(c, [](Instance& instance) { instance = Instance(instance.model()); });
}

HYBRIDFIT_EXPORT Status fmi2DoStep(Component* c, double from, double length, Boolean) {
  return guarded(c, [&](Instance& instance) { instance.step(from, length); });
}

HYBRIDFIT_EXPORT Status fmi2GetReal(Component* c, const Reference* which, std::size_t count, double* values) {
  return for_each(c, count, [&](Instance& instance, std::size_t i) { values[i] = instance.get(which[i]); });
}

HYBRIDFIT_EXPORT Status fmi2GetBoolean(Component* c, const Reference* which, std::size_t count,
                                       Boolean* values) {
  return for_each(c, count,
                  [&](Instance& instance, std::size_t i) { values[i] = instance.get_boolean(which[i]); });
}

HYBRIDFIT_EXPORT Status fmi2SetReal(Component* c, const Reference* which, std::size_t count,
                                    const double* values) {
  return for_each(c, count, [&](Instance& instance, std::size_t i) { instance.set(which[i], values[i]); });
}

HYBRIDFIT_EXPORT Status fmi2SetBoolean(Component* c, const Reference* which, std::size_t count,
                                       const Boolean* values) {
  return for_each(c, count,
                  [&](Instance& instance, std::size_t i) { instance.set_boolean(which[i], values[i]); });
}

HYBRIDFIT_EXPORT Status fmi2SetRealInputDerivatives(Component* c, const Reference* which, std::size_t count,
                                                    const int* orders, const double* values) {
  return for_each(c, count, [&](Instance& instance, std::size_t i) {
    if (orders[i] == 1) return instance.set_slope(which[i], values[i]);
    if (values[i] != 0) throw Error("This FMU takes only the first derivative of an input.");
  });
}

HYBRIDFIT_EXPORT Status fmi2GetRealStatus(Component* c, StatusKind kind, double* value) {
  if (kind != StatusKind::last_successful_time) return Status::discard;
  return guarded(c, [&](Instance& instance) { *value = instance.time(); });
}

HYBRIDFIT_EXPORT Status fmi2GetBooleanStatus(Component* c, StatusKind kind, Boolean* value) {
  if (kind != StatusKind::terminated) return Status::discard;
  *value = false;
  return accept(c);
}

HYBRIDFIT_EXPORT Status fmi2GetFMUstate(Component* c, void** state) {
  return guarded(c, [&](Instance& instance) {
    if (*state) {
      *static_cast<Instance*>(*state) = instance;
    } else {
      *state = new Instance(instance);
    }
  });
}

HYBRIDFIT_EXPORT Status fmi2SetFMUstate(Component* c, void* state) {
  return guarded(c, [&](Instance& instance) {
    if (!state) throw Error("fmi2SetFMUstate was given no state.");
    instance = *static_cast<const Instance*>(state);
  });
}

HYBRIDFIT_EXPORT Status fmi2FreeFMUstate(Component* c, void** state) {
  if (state) delete static_cast<Instance*>(std::exchange(*state, nullptr));
  return accept(c);
}

// The standard wants all of the following to exist, though this FMU has nothing to do in them.

HYBRIDFIT_EXPORT Status fmi2SetDebugLogging(Component* c, Boolean, std::size_t, const char* const*) {
  return accept(c);
}
HYBRIDFIT_EXPORT Status fmi2EnterInitializationMode(Component* c) { return accept(c); }
HYBRIDFIT_EXPORT Status fmi2Terminate(Component* c) { return accept(c); }

HYBRIDFIT_EXPORT Status fmi2GetStatus(Component*, StatusKind, Status*) { return Status::discard; }
HYBRIDFIT_EXPORT Status fmi2GetIntegerStatus(Component*, StatusKind, int*) { return Status::discard; }
HYBRIDFIT_EXPORT Status fmi2GetStringStatus(Component*, StatusKind, const char**) { return Status::discard; }

HYBRIDFIT_EXPORT Status fmi2GetInteger(Component* c, const Reference*, std::size_t count, int*) {
  return refuse_any(c, count, "Integer variables");
}
HYBRIDFIT_EXPORT Status fmi2SetInteger(Component* c, const Reference*, std::size_t count, const int*) {
  return refuse_any(c, count, "Integer variables");
}
HYBRIDFIT_EXPORT Status fmi2GetString(Component* c, const Reference*, std::size_t count, const char**) {
  return refuse_any(c, count, "String variables");
}
HYBRIDFIT_EXPORT Status fmi2SetString(Component* c, const Reference*, std::size_t count, const char* const*) {
  return refuse_any(c, count, "String variables");
}
HYBRIDFIT_EXPORT Status fmi2GetRealOutputDerivatives(Component* c, const Reference*, std::size_t count,
                                                     const int*, double*) {
  return refuse_any(c, count, "output derivatives");
}
HYBRIDFIT_EXPORT Status fmi2GetDirectionalDerivative(Component* c, const Reference*, std::size_t,
                                                     const Reference*, std::size_t, const double*, double*) {
  return refuse(c, "directional derivatives");
}
HYBRIDFIT_EXPORT Status fmi2CancelStep(Component* c) { return refuse(c, "asynchronous steps"); }
HYBRIDFIT_EXPORT Status fmi2SerializedFMUstateSize(Component* c, void*, std::size_t*) {
  return refuse(c, "serialised states");
}
HYBRIDFIT_EXPORT Status fmi2SerializeFMUstate(Component* c, void*, char*, std::size_t) {
  return refuse(c, "serialised states");
}
HYBRIDFIT_EXPORT Status fmi2DeSerializeFMUstate(Component* c, const char*, std::size_t, void**) {
  return refuse(c, "serialised states");
}

}  // namespace hybridfit::fmu
