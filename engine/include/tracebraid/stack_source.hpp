#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/event.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// A call stack of a trace set. It holds in every pass over that set.
///
/// Ids are given out in the order in which threads meet the stacks, so **no result may depend on their values or their
/// order**. Stacks with equal names may have different ids, as when they differ in a line.
enum class StackId : std::uint64_t { none = 0 };  // NOLINT(performance-enum-size)

/// A program, a library, generated code, the kernel or one of its modules.
struct Module {
  std::string name;      ///< "libc.so.6", "[kernel.kallsyms]", "[unknown]".
  std::string path;      ///< On the recorded machine.
  std::string build_id;  ///< In hexadecimal. Empty if the recording has none.
  bool is_kernel = false;
};

/// One function of a stack. It lasts as long as its trace.
struct Frame {
  /// Demangled, without parameters. Where the name is unknown, the module's in brackets: "[libc.so.6]".
  std::string_view function;
  const Module* module = nullptr;  ///< Never null.
  /// The offset in the module's file; the address itself where there is no file; 0 if unknown. Without debug
  /// information, it may be that of the function's start.
  std::uint64_t address = 0;
  std::string_view file{};  ///< Of the source. Empty without debug information.
  std::uint32_t line = 0;
  bool is_named = false;
  bool is_inlined = false;  ///< Into the frame outside it, which has the same address.
};

/// What the events of one type tell about code.
struct StackKind {
  /// The unit of their weights: "ns", "cycles", "events" or the like. Weights of two types must never be added.
  std::string unit = "events";
  bool is_sample = false;   ///< A timer or a counter took them, so that together they are a profile.
  bool has_chains = false;  ///< They may have callers too, and not only the function that ran.
  bool is_off_cpu = false;  ///< Samples that weigh time off a CPU, as from `perf record --off-cpu`.
};

/// What a `Sample` calls thread 0, as perf does.
inline constexpr std::string_view idle_comm = "swapper";

/// An event with its stack.
struct Sample {
  StackId stack = StackId::none;
  std::uint64_t weight = 1;  ///< Its period.
  std::optional<std::int64_t> tid{};
  std::optional<std::int64_t> pid{};
  std::string_view comm{};  ///< The thread's name at that time, or empty. It lasts as long as the trace.
};

/// How often a result uses a stack.
struct StackCount {
  StackId stack = StackId::none;
  std::uint64_t count = 0;
};

/// What a reader knows about the stacks of one trace. Hooks use it through `Stacks`. It is safe to share between
/// threads.
class StackSource {
 public:
  /// One thread's way to the stacks, with its caches.
  class Sampler {
   public:
    virtual ~Sampler() = default;
    virtual Sample sample(const Event& event) = 0;
  };

  virtual ~StackSource() = default;

  /// False spares a look at each type, which may mean reading events.
  [[nodiscard]] virtual bool has_samples() const = 0;
  /// Nothing if no event of that type has a stack.
  [[nodiscard]] virtual std::optional<StackKind> kind_of(const EventType& type) const = 0;
  /// All but the stack.
  [[nodiscard]] virtual Sample describe(const Event& event) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Sampler> sampler(const TraceSet& traces, const Trace& trace) const = 0;
  /// A source's own ids fit 32 bits.
  [[nodiscard]] virtual std::vector<const Frame*> frames(StackId stack) const = 0;
  [[nodiscard]] virtual std::vector<std::string> notes(std::span<const StackCount> used) const = 0;
};

}  // namespace tracebraid

#pragma GCC visibility pop
