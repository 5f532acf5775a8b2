#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "readers/perf/caller_parts.hpp"
#include "readers/perf/chain_cache.hpp"
#include "readers/perf/locator.hpp"

namespace tracebraid::perf {

/// Turns samples into stacks, for one thread. Its arguments must outlive it.
class StackWalker {
 public:
  StackWalker(Locator locator, symbols::StackTable& table, std::string_view architecture, ByteOrder order)
      : locator_{std::move(locator)}, table_{&table}, architecture_{architecture}, order_{order} {}

  /// `flags` are those of the sample's header, and `space`, which may be null, is that of its process.
  StackId walk(const Attribute& attribute, std::string_view sample, unsigned flags, const symbols::AddressSpace* space,
               std::uint64_t time);

 private:
  StackId read_stack(const Attribute& attribute, std::string_view sample, const CallerParts& parts, Context context);
  symbols::Ending add_chain(const Attribute& attribute, std::string_view chain, Context context);
  void add_calls(std::string_view calls);
  symbols::Ending unwind(const Attribute& attribute, const CallerParts& parts);

  Locator locator_;
  symbols::StackTable* table_;
  std::string_view architecture_;
  ByteOrder order_;
  ChainCache chains_;
  symbols::StackTable::Recent recent_;
  std::vector<const symbols::Location*> locations_;  ///< Of the sample that is being walked.
};

}  // namespace tracebraid::perf
