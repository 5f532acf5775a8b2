#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "readers/perf/caller_parts.hpp"
#include "readers/perf/processes.hpp"
#include "readers/symbols/stack_table.hpp"

namespace tracebraid::perf {

/// Turns samples into stacks, for one thread. Its arguments must outlive it.
class StackWalker {
 public:
  /// `nowhere` stands for all addresses at which nothing is mapped.
  StackWalker(const Processes& processes, const symbols::Code& nowhere, symbols::StackTable& table,
              std::string_view architecture, ByteOrder order);

  /// `flags` are those of the sample's header.
  StackId walk(const Attribute& attribute, std::string_view sample, unsigned flags, std::int32_t pid,
               std::uint64_t time);

 private:
  struct Known {
    const void* space = nullptr;
    std::uint64_t address = 0;
    std::uint64_t since = 0;
    std::uint64_t until = 0;
    const symbols::Location* location = nullptr;
  };
  enum class Context : std::uint8_t { kernel, user, other };

  const symbols::Location* locate(Context context, std::uint64_t address);
  Known look_up(Context context, std::uint64_t address);
  symbols::Ending add_chain(const Attribute& attribute, std::string_view chain, Context context);
  symbols::Ending unwind(const Attribute& attribute, const CallerParts& parts);

  const Processes* processes_;
  symbols::StackTable* table_;
  const symbols::Location* nowhere_;
  std::string_view architecture_;
  ByteOrder order_;
  std::vector<Known> known_ = std::vector<Known>(1U << 14);  ///< The last address with each hash.
  symbols::StackTable::Recent recent_;

  // Of the sample that is being walked.
  const symbols::AddressSpace* space_ = nullptr;
  std::uint64_t time_ = 0;
  std::vector<const symbols::Location*> locations_;
};

}  // namespace tracebraid::perf
