#include "tools/shared/request/plugins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <installation.hpp>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/text.hpp>

#include "tools/shared/request/environment.hpp"

namespace tracebraid::tools {
namespace {

namespace fs = std::filesystem;

/// Relative entries are skipped: they would load code from wherever the user happens to stand.
std::vector<fs::path> libraries_on_search_path() {
  std::vector<std::string> folders = split(environment("TRACEBRAID_PLUGIN_PATH"), ":");
  folders.push_back(user_folder("XDG_DATA_HOME", ".local/share") / "plugins");
  folders.push_back(own_executable().parent_path() / installation::plugins);
  std::vector<fs::path> libraries;
  for (const fs::path folder : folders) {
    if (std::error_code absent; !folder.is_absolute() || !fs::is_directory(folder, absent)) continue;
    const auto first = std::ssize(libraries);
    for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
      const bool is_hidden = entry.path().filename().native().starts_with('.');
      if (!is_hidden && entry.path().extension() == ".so" && entry.is_regular_file()) libraries.push_back(entry.path());
    }
    std::sort(libraries.begin() + first, libraries.end());
  }
  return libraries;
}

}  // namespace

Hooks::Hooks(const std::vector<PluginFile>& plugins) : registry{builtin_hooks()} {
  for (const PluginFile& plugin : plugins) load(plugin);
  for (const Loaded& one : loaded) of_named_plugins.insert(of_named_plugins.end(), one.hooks.begin(), one.hooks.end());
  for (const fs::path& library : libraries_on_search_path()) load({library, library});
}

void Hooks::load(const PluginFile& plugin) {
  if (!libraries.insert(resolved(plugin.library)).second) return;
  const std::size_t known = registry.entries().size();
  try {
    registry.load(plugin.library);
  } catch (const Error& error) {
    if (plugin.library == plugin.named) throw;
    throw Error{fmt::format("{} was compiled, but cannot be used: {}", plugin.named.string(), error.what())};
  }
  Loaded& added = loaded.emplace_back(Loaded{plugin});
  for (const HookEntry& entry : registry.entries().subspan(known)) added.hooks.push_back(entry.name);
}

}  // namespace tracebraid::tools
