#pragma once

#include "hybridfit/errors.hpp"
#include "hybridfit/plugins.hpp"
#include "support/messages.hpp"

namespace hybridfit {

template <class Plugin>
const Plugin& plugin_named(const std::map<std::string, std::shared_ptr<const Plugin>>& plugins,
                           const std::string& name, const char* kind) {
  const auto found = plugins.find(name);
  if (found == plugins.end() || !found->second)
    throw PluginError(text("No ", kind, " called '", name, "' was given."));
  return *found->second;
}

inline const Interpolator& interpolator_named(const Plugins& plugins, const std::string& name) {
  return plugin_named(plugins.interpolators, name, "interpolator");
}

}  // namespace hybridfit
