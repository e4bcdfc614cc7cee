#pragma once

#include "expression/compiler.hpp"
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

/// A mistake in the expression is the plugin's, not the study's.
inline Formula plugin_formula(const std::string& expression, const char* kind, const std::string& name) {
  try {
    return Formula::of_x(expression, text("The ", kind, " '", name, "'"));
  } catch (const StudyError& error) {
    throw PluginError(error.what());
  }
}

}  // namespace hybridfit
