#include <fmt/format.h>

#include <ostream>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/output.hpp"
#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

struct HooksOptions : TableOptions {
  std::vector<std::string> plugins;
};

std::string columns_of(const Table& table) {
  std::vector<std::string> names;
  for (const ColumnInfo& column : shown_columns(table)) names.push_back(column.name);
  return fmt::to_string(fmt::join(names, ", "));
}

Exit run_hooks(const HooksOptions& options) {
  const Hooks hooks = load_hooks(options.plugins);
  Results results;
  const auto text = [](const char* name) { return key<std::string>(name); };
  auto entries = results.table("hooks", text("name"), text("kind"), text("summary"));
  auto settings = results.table("options", text("hook"), text("name"), text("default"), text("help"));
  auto tables = results.table("tables", text("hook"), text("name"), text("columns"));
  std::string listing;
  for (const HookEntry& entry : hooks.registry.entries()) {
    const std::string kind = entry.is_mergeable ? "mergeable" : "ordered";
    entries.add(entry.name, kind, entry.summary);
    listing += fmt::format("{}{} ({}): {}\n", listing.empty() ? "" : "\n", printable(entry.name), kind,
                           printable(entry.summary));
    HookDescription description;
    try {
      description = hooks.registry.describe(entry.name);
    } catch (const Error& error) {
      say(std::string{"its options and tables are known only with a trace: "} + error.what());
    }
    for (const auto& option : description.options) {
      settings.add(entry.name, option.name, option.fallback, option.help);
      listing +=
          printable(fmt::format("  --option {}.{}={}  {}", entry.name, option.name, option.fallback, option.help)) +
          "\n";
    }
    for (const Table& table : description.tables) {
      tables.add(entry.name, table.name, columns_of(table));
      listing += printable(fmt::format("  {}({})", table.name, columns_of(table))) + "\n";
    }
  }
  if (options.format == "text" && options.tables.empty()) {
    write_file(options.output, [&listing](std::ostream& out) { out << listing; });
  } else {
    show(std::move(results), options, {.top = 0, .summary = false});
  }
  return Exit::done;
}

void declare(Arguments& arguments, HooksOptions& options) {
  declare_plugins(arguments, options.plugins);
  declare_tables(arguments, options);
}

}  // namespace

Command hooks_command() {
  return make_command("hooks", "List the hooks, with their options and tables", {"--plugin my_hook.cpp"}, declare,
                      run_hooks);
}

}  // namespace tracebraid::tools
