#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "readers/perf/processes.hpp"
#include "readers/symbols/stack_table.hpp"

namespace tracebraid::perf {

/// Whose addresses a part of a call chain has.
enum class Context : std::uint8_t { kernel, user, other };

/// Finds the code at addresses for one thread, and remembers it. Its arguments must outlive it.
class Locator {
 public:
  /// `nowhere` stands for all addresses at which nothing is mapped.
  Locator(const Processes& processes, const symbols::Code& nowhere, symbols::StackTable& table)
      : processes_{&processes}, table_{&table}, nowhere_{table.location(nowhere, 0)} {}

  /// Says whose the user's addresses are from now on, and when. The space may be null.
  void enter(const symbols::AddressSpace* space, std::uint64_t time) {
    space_ = space;
    time_ = time;
    validity_ = {};
  }
  /// When all answers since then would be the same.
  [[nodiscard]] symbols::Validity validity() const { return validity_; }
  [[nodiscard]] const symbols::Location* nowhere() const { return nowhere_; }

  /// What a stack holds for an address: see `Code::first_alike`.
  const symbols::Location* locate(Context context, std::uint64_t address) { return known(context, address).shown; }
  /// The very address, of a program.
  const symbols::Location* locate_exactly(std::uint64_t address);

 private:
  struct Known {
    const symbols::Location* shown = nullptr;
    const symbols::Location* exact = nullptr;  ///< From its first use.
    symbols::Validity validity{.until = 0};
  };
  struct Mapped {
    const symbols::Code* code;
    std::uint64_t address;
    symbols::Validity validity{};
  };

  Known& known(Context context, std::uint64_t address);
  [[nodiscard]] Known look_up(Context context, std::uint64_t address) const;
  [[nodiscard]] Mapped code_at(Context context, std::uint64_t address) const;

  const Processes* processes_;
  symbols::StackTable* table_;
  const symbols::Location* nowhere_;
  const symbols::AddressSpace* space_ = nullptr;
  std::uint64_t time_ = 0;
  symbols::Validity validity_;
  absl::flat_hash_map<std::pair<const void*, std::uint64_t>, Known> known_;
};

}  // namespace tracebraid::perf
