#include "tools/command/request.hpp"

#include <fmt/format.h>

#include <iostream>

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

void explain_if_asked(const PassOptions& options, const TraceSet& traces, const Registry& registry, const Pass& pass) {
  if (!options.explain) return;
  flush(std::cout << explain(traces, registry, pass), "standard output");
  throw Explained{};
}

Results run_with_progress(const PassOptions& options, const TraceSet& traces, const Registry& registry, Pass pass) {
  explain_if_asked(options, traces, registry, pass);
  ProgressBar bar;
  pass.progress = std::ref(bar);
  return run(traces, registry, pass);
}

}  // namespace tracebraid::tools
