#include "tools/command/request.hpp"

#include <fmt/format.h>

#include "tools/command/plugin_cache.hpp"
#include "tools/command/signals.hpp"
#include "tools/shared/request/environment.hpp"

namespace tracebraid::tools {

void never_free(const TraceSet& traces) {
  static auto& kept = *new std::vector<TraceSet>;
  kept.push_back(traces);
}

Hooks load_hooks(const std::vector<std::string>& plugins) {
  std::vector<PluginFile> files;
  for (const std::filesystem::path plugin : plugins) {
    const bool is_source = plugin.extension() == ".cpp" || plugin.extension() == ".cc" || plugin.extension() == ".cxx";
    files.push_back({is_source ? compiled_plugin(plugin, user_folder("XDG_CACHE_HOME", ".cache")) : plugin, plugin});
  }
  Hooks hooks{files};
  for (const auto& [file, names] : hooks.loaded) {
    explain_crashes_in(file.library, fmt::format(R"(hook "{}" of the plugin {} crashed)", fmt::join(names, R"(" or ")"),
                                                 file.named.string()));
  }
  return hooks;
}

Results run_with_progress(const TraceSet& traces, const Registry& registry, Pass pass) {
  ProgressBar bar;
  pass.progress = std::ref(bar);
  return run(traces, registry, pass);
}

}  // namespace tracebraid::tools
