#pragma once

#include <deque>
#include <map>
#include <tracebraid/kernel/state.hpp>

#include "hooks/kernel/events/bound_mapping.hpp"
#include "hooks/kernel/events/syscall_numbers.hpp"

namespace tracebraid::kernel {

/// The arguments of the calls that have an `Effect`. Where a tracer numbers its calls, it has `by_place` instead.
struct CallFields {
  IntegerField descriptor, output, last_descriptor, flags, command, value, address, operation;
  TextField path;
  std::array<IntegerField, 2> pair;
  std::array<IntegerField, Arguments::most> by_place;
};

/// All the integer arguments of one named call.
struct NamedArguments {
  std::vector<IntegerField> fields;
  std::vector<BoundInteger> bound;  ///< The same, for the call's own type.
  ParameterNames names{};
};

/// All that there is to look up about the events of one type. What each call needs comes first.
struct Binding {
  Fact fact = Fact::other;
  Follow topic = Follow::nothing;  ///< What a pass must follow for these events to matter.
  CallForm form = CallForm::named;
  bool has_tid = false;
  bool shows_own_work = false;  ///< Its thread made the event by itself, not by meeting another in the scheduler.
  bool may_repeat = false;      ///< Another channel may hold the same event.
  bool needs_care = false;      ///< It may repeat, or has `variants`.
  bool programs_are_32_bit = false;
  std::uint32_t machine = 0;
  const SyscallName* call = nullptr;  ///< Null if `id` tells, or nothing does.
  BoundInteger value;                 ///< A call's first argument at its entry, and its result at its exit.
  std::uint64_t result_sign = 0;      ///< Its top bit, where a tracer declares the result unsigned.
  BoundInteger tid;
  BoundInteger id;
  std::array<const SyscallNumbers*, 2> numbers{};  ///< For 64-bit programs and for 32-bit ones.

  const BoundMapping* fields = nullptr;
  const Name* interrupt = nullptr;  ///< A vector's name.
  bool opens_interrupt = true;      ///< False if the trace declares no event that would end it.
  std::uint32_t name_number = 0;    ///< Equal for types of the same name.
  const NamedArguments* arguments = nullptr;
  const std::vector<Binding>* variants = nullptr;  ///< One for each `event_sub_id`.
};

/// What is known of a machine before the pass.
struct MachineBinding : Machine {
  std::pair<int, int> kernel_version{0, 0};  ///< 0 if unknown.
  Coverage coverage;
  std::vector<bool> recorded_cpus;  ///< By number.
  CallFields calls;
  std::map<std::int64_t, const Name*> interrupt_names;  ///< From LTT's state dump.
  bool forks_tell_process = true;                       ///< Otherwise only the flags of `clone` do.
  std::uint32_t no_cpu = 0;                             ///< The place of the stand-in for events without a CPU.
  absl::flat_hash_map<std::int64_t, std::string_view> saved_names;
  absl::flat_hash_map<std::int64_t, std::int64_t> saved_processes;

  [[nodiscard]] bool is_recorded(std::int64_t cpu) const {
    return cpu < 0 || (cpu < std::ssize(recorded_cpus) && recorded_cpus[static_cast<std::size_t>(cpu)]);
  }
};

/// How the events of a `TraceSet` state facts. All workers of a pass, and its replays, share one.
class Bindings {
 public:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  /// What the events of one tracefile share.
  struct Source {
    std::uint32_t cpu = none;  ///< A place in `cpus`.
    std::uint32_t channel = 0;
  };
  struct CpuName {
    std::uint32_t machine;
    std::optional<unsigned> number;
  };

  explicit Bindings(TraceSet read);
  Bindings(const Bindings&) = delete;
  Bindings& operator=(const Bindings&) = delete;
  ~Bindings() = default;

  /// Looks up the arguments of all named calls, which takes a while. Call it before the first event.
  void bind_arguments();

  [[nodiscard]] const std::vector<const EventType*>& types_of(Fact fact) const {
    return types_by_fact_[static_cast<std::size_t>(fact)];
  }

  TraceSet traces;
  NamePool names;
  std::deque<MachineBinding> machines;
  std::vector<const Machine*> public_machines;
  std::vector<const MachineBinding*> machine_by_trace;  ///< Also for the traces of its programs.
  std::vector<Binding> by_type;
  std::vector<Source> sources;  ///< By tracefile.
  std::vector<CpuName> cpus;    ///< Of all machines.
  std::vector<std::string> complaints;
  IntegerField own_tid;
  IntegerField payload_cpu;
  IntegerField sub_id;
  IntegerField interrupt_flags;

 private:
  void add_machine(const Trace& trace, TimeRange span);
  void add_sources(MachineBinding& machine);
  void bind_types(MachineBinding& machine, std::span<const BoundMapping> mappings);
  void bind_calls(MachineBinding& machine, std::span<const BoundMapping> mappings);
  void bind_interrupts(MachineBinding& machine, std::span<const BoundMapping> mappings);
  std::array<const SyscallNumbers*, 2> numbers_for(const MachineBinding& machine, const BoundMapping& bound,
                                                   std::span<const BoundMapping> mappings);
  void pair_user_space();

  std::array<std::vector<const EventType*>, static_cast<std::size_t>(Fact::other) + 1> types_by_fact_;
  std::deque<std::vector<BoundMapping>> mappings_;
  std::deque<SyscallNumbers> numbers_;
  std::deque<std::vector<Binding>> variants_;
  std::deque<NamedArguments> arguments_;
  bool has_arguments_ = false;
};

/// What the first events of a machine show its recording to leave out.
Coverage survey(const Bindings& bindings, const MachineBinding& machine);

/// Whether so many switches contradict the one before that only some threads can have been recorded.
constexpr bool shows_only_some_threads(std::uint64_t inconsistent_switches, std::uint64_t switches) {
  return inconsistent_switches >= 3 && 200 * inconsistent_switches >= switches;
}

}  // namespace tracebraid::kernel
