#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "readers/symbols/code.hpp"
#include "readers/symbols/file_search.hpp"
#include "readers/symbols/lazy.hpp"

namespace tracebraid::symbols {

/// What a recording says about its kernel.
struct KernelIdentity {
  std::string build_id{};
  std::string anchor{};                          ///< A symbol, such as `_text`,
  std::uint64_t anchor_address = 0;              ///< and where it was. It moves with each boot.
  std::shared_ptr<const SymbolTable> symbols{};  ///< If the recording holds them.
  /// The addresses of its modules, by their names in `kallsyms`.
  std::map<std::string, Interval, std::less<>> modules{};
};

/// The recorded kernel and its modules. Their addresses are those at which they ran.
///
/// The symbols are those of `--kallsyms`, of the recording, of perf's cache or of the running kernel: the first that
/// can be shown to fit.
class Kernel final : public Code {
 public:
  /// The search must outlive it.
  Kernel(KernelIdentity identity, const FileSearch& search, const OpenOptions& options);

  [[nodiscard]] std::optional<SymbolTable::Symbol> symbol(std::uint64_t address) const override;
  [[nodiscard]] std::vector<Frame> frames(std::uint64_t address) const override;
  [[nodiscard]] Lack lack() const override { return table().lack; }

 private:
  struct Table {
    std::shared_ptr<const SymbolTable> symbols{};
    /// What to add to a recorded address, for the same build in another boot. Its modules lie elsewhere.
    std::uint64_t shift = 0;
    Lack lack{};
  };

  [[nodiscard]] const Table& table() const;
  [[nodiscard]] std::optional<Table> fit(std::string text, bool is_same_build, bool is_vouched_for) const;

  KernelIdentity identity_;
  const FileSearch* search_;
  std::filesystem::path given_;
  Lazy<Table> table_;
  mutable std::mutex mutex_;
  mutable std::map<std::string_view, Module> modules_;
};

}  // namespace tracebraid::symbols
