#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/stack_source.hpp>
#include <vector>

#include "readers/symbols/unwind_rule.hpp"

namespace tracebraid::symbols {

/// Why some code has no names.
struct Lack {
  /// A constant, in which "{}" stands for the subjects of all the lacks that share it. Empty if nothing can be done.
  std::string_view note{};
  std::string subject{};
};

/// A module, with what is known about its addresses. By itself it knows nothing. All kinds are safe to share between
/// threads, and read their files only when first asked.
class Code {
 public:
  explicit Code(Module described);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  virtual ~Code() = default;

  [[nodiscard]] const Module& module() const { return module_; }

  // Addresses are those of `Frame::address`.

  [[nodiscard]] virtual std::optional<SymbolTable::Symbol> symbol(std::uint64_t /*address*/) const { return {}; }
  /// The start of the function, if nothing is known that tells its addresses apart; otherwise the address itself.
  /// Stacks hold these, which makes several times fewer of them.
  [[nodiscard]] virtual std::uint64_t first_alike(std::uint64_t address) const;
  /// Starts to read what `frames` needs, if that takes long. Returns whether `frames` can now do without waiting.
  [[nodiscard]] virtual bool prepare() const { return true; }
  /// Outermost first, and never empty.
  [[nodiscard]] virtual std::vector<Frame> frames(std::uint64_t address) const;
  [[nodiscard]] virtual std::optional<UnwindRule> unwind_rule(std::uint64_t /*address*/) const { return {}; }
  /// Whether its file could not be had. Code that is there and has no rules is taken to keep frame pointers.
  [[nodiscard]] virtual bool is_missing() const { return true; }
  [[nodiscard]] virtual Lack lack() const { return {}; }

 protected:
  /// The name must last as long as the code. An empty one gives a frame that is named by the module.
  [[nodiscard]] Frame frame_named(std::string_view function, std::uint64_t address) const;

 private:
  Module module_;
  std::string bracketed_name_;
};

/// A module at that path, named by the path's last part.
Module module_at(std::string_view path, bool is_kernel = false);

inline constexpr std::string_view unknown_module = "[unknown]";
inline constexpr std::string_view kernel_module = "[kernel.kallsyms]";

}  // namespace tracebraid::symbols
