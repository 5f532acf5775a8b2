#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/hook.hpp>
#include <typeinfo>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

struct HookEntry {
  std::string name;
  std::string summary;
  const std::type_info* type = nullptr;
  std::function<std::unique_ptr<Hook>(OrderedSetup&)> make;
  bool is_mergeable = false;
  void (*merge)(Hook& into, const Hook& from) = nullptr;  ///< Null unless the hook has a `merge` of its own.
  bool yields_name = false;
  bool applies_selection = false;
};

struct HookDescription {
  struct Option {
    std::string name;
    std::string fallback;
    std::string help;
  };

  std::vector<Option> options;
  std::vector<Table> tables;
};

/// The hooks that a pass can name. Adding a name twice throws `Error`, unless the first hook yields it.
class Registry {
 public:
  /// `arguments` are copied, and given to the constructor after the setup.
  template <std::derived_from<Hook> H, class... Arguments>
  void add_ordered(std::string name, std::string summary, const Arguments&... arguments) {
    add({std::move(name), std::move(summary), &typeid(H),
         [arguments...](OrderedSetup& setup) { return std::make_unique<H>(setup, arguments...); }});
  }

  template <class H, class... Arguments>
    requires Mergeable<H, Arguments...>
  void add_mergeable(std::string name, std::string summary, const Arguments&... arguments) {
    HookEntry entry{std::move(name), std::move(summary), &typeid(H),
                    [arguments...](Setup& setup) { return std::make_unique<H>(setup, arguments...); }, true};
    if constexpr (requires(H& into, const H& from) { into.merge(from); }) {
      entry.merge = [](Hook& into, const Hook& from) { static_cast<H&>(into).merge(static_cast<const H&>(from)); };
    }
    add(std::move(entry));
  }

  /// A mergeable hook that runs in every pass which has a `Selection`, and hides what that does not select.
  template <class H>
  void add_selector(std::string name, std::string summary) {
    add_mergeable<H>(std::move(name), std::move(summary));
    entries_.back().applies_selection = true;
  }

  /// Lets a later hook take the name of any that is here now, which then becomes `builtin-NAME`. So a new built-in hook
  /// breaks nobody's own.
  void yield_names();

  /// Adds the hooks of a shared object made with `TRACEBRAID_PLUGIN`. It is never unloaded.
  void load(const std::filesystem::path& plugin);

  [[nodiscard]] std::span<const HookEntry> entries() const { return entries_; }
  /// Throws `UsageError`, with the near matches, for an unknown name.
  [[nodiscard]] const HookEntry& at(std::string_view name) const;
  /// Learns a hook's options and tables by running it on no trace.
  [[nodiscard]] HookDescription describe(std::string_view name) const;

 private:
  void add(HookEntry entry);

  std::vector<HookEntry> entries_;
};

/// What a plugin exports. This layout never changes.
struct Plugin {
  std::uint32_t abi;
  void (*add_hooks)(Registry&);
};

/// The top half counts changes to these headers. The sizes catch `_GLIBCXX_DEBUG` and the old string ABI.
inline constexpr std::uint32_t plugin_abi = 8U << 16 | sizeof(std::string) << 8 | sizeof(std::vector<int>);

}  // namespace tracebraid

#pragma GCC visibility pop

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a parameter's name.
/// Starts the function in which a plugin adds its hooks: `TRACEBRAID_PLUGIN(registry) { registry.add_ordered... }`.
#define TRACEBRAID_PLUGIN(registry)                                                                            \
  static void tracebraid_add_hooks(tracebraid::Registry&);                                                     \
  extern "C" [[gnu::visibility("default")]] const tracebraid::Plugin tracebraid_plugin{tracebraid::plugin_abi, \
                                                                                       tracebraid_add_hooks};  \
  static void tracebraid_add_hooks(tracebraid::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)
