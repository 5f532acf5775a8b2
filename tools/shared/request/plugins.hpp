#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <tracebraid/registry.hpp>
#include <vector>

namespace tracebraid::tools {

struct PluginFile {
  std::filesystem::path library;
  std::filesystem::path named;  ///< The same, or the source that it was compiled from.
};

/// The built-in hooks, those on the plugin search path, and those of the plugins that the user named.
struct Hooks {
  struct Loaded {
    PluginFile file;
    std::vector<std::string> hooks{};
  };

  explicit Hooks(const std::vector<PluginFile>& plugins);

  Registry registry;
  std::vector<std::string> of_named_plugins;
  std::set<std::filesystem::path> libraries;  ///< The shared objects that were loaded.
  std::vector<Loaded> loaded;

 private:
  void load(const PluginFile& plugin);
};

}  // namespace tracebraid::tools
