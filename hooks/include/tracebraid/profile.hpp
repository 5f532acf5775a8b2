#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tracebraid/registry.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// The stacks of one kind of event, with their names. It holds no reference to the traces, and is the same for any
/// number of threads.
struct Profile {
  struct Function {
    std::string name;
    std::string module;
    std::string file;  ///< Of the source. Empty without debug information.
    bool is_kernel = false;
    bool is_named = false;  ///< Otherwise `name` is the module's, in brackets.
  };
  struct Stack {
    std::string comm;
    std::vector<std::uint32_t> functions;  ///< Places in `Profile::functions`, outermost first. There may be none.
    std::uint64_t weight = 0;
    std::uint64_t count = 0;  ///< Of samples, or of times off a CPU.
  };

  std::string event;                ///< "cpu-clock" or the like, or `off_cpu_event`. Empty if there are no stacks.
  std::string unit;                 ///< Of the weights: "ns", "cycles", "events" or the like.
  std::vector<Function> functions;  ///< By name, then by module.
  std::vector<Stack> stacks;        ///< By `comm`, then by `functions`. No two are equal in both.

  static constexpr std::string_view off_cpu_event = "off-cpu";

  [[nodiscard]] bool is_time() const { return unit == "ns"; }
  [[nodiscard]] std::uint64_t weight() const;
  [[nodiscard]] std::uint64_t count() const;
};

/// Adds a frame to a stack in the form `outer;inner`. A semicolon in the name becomes a colon, and what is not
/// printable is escaped, so that no name can break a line or pass for two frames.
void append_folded(std::string& stack, std::string_view name);

/// Some times of each thread, such as those of its spans.
class ThreadTimes {
 public:
  /// The ranges of one thread must come in the order of their ends.
  void add(const std::string& host, std::int64_t tid, TimeRange range);
  /// Those of a thread's ranges that touch `range`, in order. They do not overlap.
  [[nodiscard]] std::span<const TimeRange> touching(const std::string& host, std::int64_t tid, TimeRange range) const;

 private:
  std::map<std::string, std::map<std::int64_t, std::vector<TimeRange>>> by_host_;
};

/// Makes the hook `profile` also leave its stacks in `kept`. Given `within`, it counts only what lies in those times.
/// Both must outlast the pass. Nothing changes if a plugin has taken the hook's name.
void keep_profile(Registry& registry, Profile& kept, const ThreadTimes* within = nullptr);

}  // namespace tracebraid

#pragma GCC visibility pop
