#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <tracebraid/registry.hpp>
#include <vector>

namespace tracebraid::tools {

/// The built-in hooks, those on the plugin search path, and those of the plugins that the user named.
struct Hooks {
  /// A plugin that is C++ source is compiled first, unless the cache has it.
  explicit Hooks(const std::vector<std::string>& plugins);

  Registry registry;
  std::vector<std::string> of_named_plugins;
  /// Each shared object that was loaded, with the file that stands for it: its source, if it was compiled here.
  std::map<std::filesystem::path, std::filesystem::path> origins;
};

}  // namespace tracebraid::tools
