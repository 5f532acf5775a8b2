#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "engine/support/limits.hpp"
#include "readers/symbols/code.hpp"
#include "readers/symbols/lazy.hpp"

namespace tracebraid::symbols {

/// An address in some code. There is one for each, so each is looked up once.
class Location {
 public:
  Location(const Code& in, std::uint64_t at) : code{&in}, address{at} {}

  [[nodiscard]] const std::vector<Frame>& frames() const {
    return frames_.get([this] { return code->frames(address); });
  }
  [[nodiscard]] bool is_known_to_be_named() const { return frames_.if_made() != nullptr && frames().front().is_named; }
  [[nodiscard]] const std::optional<UnwindRule>& unwind_rule() const {
    return *rule_.get([this] { return std::make_unique<std::optional<UnwindRule>>(code->unwind_rule(address)); });
  }

  const Code* code;
  std::uint64_t address;

 private:
  Lazy<std::vector<Frame>> frames_;
  Lazy<std::unique_ptr<std::optional<UnwindRule>>> rule_;
};

/// Why a stack has no more callers.
enum class Ending : std::uint8_t {
  unremarkable,
  frame_pointers,  ///< They gave out. Only the names can tell whether that was at the thread's first function.
  unknown,         ///< The same holds, but they may have been unwound too.
  recorder,        ///< It says that it could not unwind further.
  tracer_depth,
  our_depth,
  stack_copy,
  no_rule,
  processor,
};

struct StackLimits {
  Limit stacks = limits::distinct_stacks;
  Limit frames = limits::stack_frames;
  Limit addresses = limits::code_addresses;
};

/// A trace's distinct stacks. It is safe to share between threads.
class StackTable {
  struct Stack {
    std::vector<const Location*> locations;  ///< Innermost first.
    Ending ending;
    StackId id;
    /// So many of its innermost locations have names, which spares the notes a look at them.
    std::size_t surely_named;

    [[nodiscard]] bool is(std::span<const Location* const> other, Ending other_ending) const;
  };

 public:
  /// One thread's memory of stacks that it has met, which spares it the table's lock.
  class Recent {
    friend class StackTable;
    std::vector<const Stack*> stacks_ = std::vector<const Stack*>(1U << 15);
  };

  explicit StackTable(const StackLimits& most = {}) : most_{most} {}

  /// Throws `Error` past the limit on their number.
  const Location* location(const Code& code, std::uint64_t address);
  /// `locations` are innermost first, and those past the limit on depth are left out. Throws `Error` past the other
  /// limits.
  StackId intern(std::span<const Location* const> locations, Ending ending, Recent& recent);

  /// As for `StackSource`.
  [[nodiscard]] std::vector<const Frame*> frames(StackId id) const;
  [[nodiscard]] std::vector<std::string> notes(std::span<const StackCount> used) const;

 private:
  [[nodiscard]] const Stack& stack(StackId id) const;
  const Stack& find_or_add(std::size_t hash, std::span<const Location* const> locations, Ending ending);

  StackLimits most_;
  std::mutex locations_mutex_;
  absl::node_hash_map<std::pair<const Code*, std::uint64_t>, Location> locations_;

  mutable std::mutex stacks_mutex_;
  std::deque<Stack> stacks_;
  absl::flat_hash_map<std::size_t, const Stack*> by_hash_;  ///< A stack whose hash is taken has the next free one.
  std::uint64_t frame_count_ = 0;
};

/// A source whose stacks are in a table.
class TabledStacks : public StackSource {
 public:
  [[nodiscard]] std::vector<const Frame*> frames(StackId stack) const override { return table.frames(stack); }
  [[nodiscard]] std::vector<std::string> notes(std::span<const StackCount> used) const override {
    return table.notes(used);
  }

  mutable StackTable table;
};

}  // namespace tracebraid::symbols
