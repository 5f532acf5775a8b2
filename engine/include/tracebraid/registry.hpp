#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/internal/with_totals.hpp>
#include <typeinfo>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

struct HookEntry {
  std::string name;
  std::string summary;
  const std::type_info* type = nullptr;
  std::function<std::unique_ptr<Hook>(OrderedSetup&)> make;
  bool is_mergeable = false;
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

  /// A hook that needs no order. Each worker has an instance, which gets some of the events: whole blocks from any
  /// tracefile or, if it requires state, parts of the merged stream. It is a class with these members:
  ///
  ///  - `Totals`, the type of all that it collects. Each worker's starts empty, and `add_up` joins them.
  ///  - `subscribe(Setup&, Totals&) const`, which asks for events and facts, with callbacks that add to the totals.
  ///  - `finish(const Totals&, Results&) const`, which runs once, on the sum. It may take the totals as not constant.
  ///
  /// One that collects nothing has no `Totals`, and needs only one of the two functions. Its constructor gets
  /// `arguments`, after a `const Setup&` if it takes one.
  ///
  /// It may instead derive from `Hook`, and subscribe in its constructor. It must then name all that it collects in
  /// `Setup::add_up`, or have a `merge(const H&)` that is associative and commutative.
  template <class H, class... Arguments>
  void add_mergeable(std::string name, std::string summary, const Arguments&... arguments) {
    using Instance = std::conditional_t<std::derived_from<H, Hook>, H, detail::WithTotals<H>>;
    const auto make = [arguments...](Setup& setup) {
      auto instance = std::make_unique<Instance>(setup, arguments...);
      if constexpr (requires { instance->merge(std::as_const(*instance)); }) setup.add_up(*instance);
      return instance;
    };
    add({std::move(name), std::move(summary), &typeid(Instance), make, true});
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
