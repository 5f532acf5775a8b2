#pragma once

#include <deque>
#include <map>

#include "hooks/kernel/events/bound_mapping.hpp"
#include "hooks/kernel/events/quirks.hpp"
#include "hooks/kernel/events/syscall_numbers.hpp"

namespace tracebraid::kernel {

constexpr bool includes(Follow topics, Follow wanted) { return (topics | wanted) == topics; }

constexpr Follow without(Follow topics, Follow unwanted) {
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the values are bits.
  return static_cast<Follow>(static_cast<unsigned>(topics) & ~static_cast<unsigned>(unwanted));
}

/// Where the event of a call has its `CallDetails`.
struct CallFields {
  std::array<BoundInteger, 4> values;  ///< An entry's first arguments, or the ends of the pipe that an exit returns.
  TextField path;
};

/// All the integer arguments of one call.
struct ArgumentFields {
  std::vector<BoundInteger> bound;
  ParameterNames names{};
  bool has_names = false;  ///< Otherwise the tracer has them by place.
};

/// All that there is to look up about the events of one type. What the scan needs for each call comes first.
struct Binding {
  Fact fact = Fact::other;
  CallForm form = CallForm::named;
  Family family = Family::device;
  bool has_tid = false;
  bool has_exit = true;            ///< False if the trace declares no event that would end this interrupt or timer.
  const CallKind* call = nullptr;  ///< Null if `id` tells, or nothing does.
  BoundInteger value;              ///< A call's first argument at its entry, and its result at its exit.
  std::uint64_t result_sign = 0;   ///< Its top bit, where a tracer declares the result unsigned.
  BoundInteger tid;
  BoundInteger id;
  const SyscallNumbers* numbers = nullptr;

  Follow topic = Follow::nothing;  ///< What a pass must follow for these events to matter.
  bool shows_own_work = false;     ///< Its thread made the event by itself, not by meeting another in the scheduler.
  std::uint32_t machine = 0;
  std::uint32_t name_number = 0;  ///< Equal for types of one name, which several channels may record. Otherwise 0.
  const BoundMapping* fields = nullptr;
  const Name* interrupt = nullptr;  ///< A vector's name.
  const CallFields* call_fields = nullptr;
  const ArgumentFields* arguments = nullptr;
  const std::vector<Binding>* variants = nullptr;  ///< One for each `event_sub_id`.

  [[nodiscard]] const CallKind* call_of(const Event& event) const {
    if (numbers == nullptr) return call;
    const auto number = event[id];
    return number ? (*numbers)[*number] : nullptr;
  }
  [[nodiscard]] std::optional<std::int64_t> result_of(const Event& exit) const {
    const auto stored = exit[value];
    if (!stored) return std::nullopt;
    return static_cast<std::int64_t>((*stored ^ result_sign) - result_sign);
  }
};

/// The thread that an event names as its own, or `no_id`.
inline Id own_tid(const Event& event, const Binding& binding) {
  const auto tid = static_cast<Id>(event[binding.tid].value_or(-1));
  return tid < 0 ? no_id : tid;
}

/// What is known of a machine before the pass.
struct MachineBinding : Machine {
  explicit MachineBinding(const Trace& recorded) : quirks{recorded} {}

  Quirks quirks;
  Coverage coverage;
  std::vector<bool> recorded_cpus;                      ///< By number.
  std::map<std::int64_t, const Name*> interrupt_names;  ///< From LTT's state dump.
  bool forks_tell_process = true;                       ///< Otherwise only the flags of `clone` do.
  bool has_tids = false;                                ///< Some events name their own thread.
  bool has_several_channels = false;                    ///< Of one CPU.
  bool has_several_tracefiles = false;                  ///< The same, even of one channel.
  bool may_double_calls = false;                        ///< It declares both raw calls and their named doubles.
  bool has_raw_calls = false;                           ///< Its first events have some.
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
    const MachineBinding* machine = nullptr;  ///< Null unless they are a kernel's.
    std::uint32_t cpu = none;                 ///< A place in `cpus`.
    std::uint32_t channel = 0;
    /// The rank of an earlier tracefile of the same CPU and channel. A reader may move some events to a second one, to
    /// keep the order of equal times.
    std::uint32_t main = none;
  };
  struct CpuName {
    std::uint32_t machine;
    std::optional<unsigned> number;
    Time first_event = latest;
    std::vector<Time> loss_ends{};  ///< Of those that headers declare, in rising order.
  };

  explicit Bindings(TraceSet read);
  Bindings(const Bindings&) = delete;
  Bindings& operator=(const Bindings&) = delete;
  ~Bindings() = default;

  /// Looks up the arguments of all calls, which takes a while. Call it before the first event.
  void bind_arguments();

  [[nodiscard]] const std::vector<const EventType*>& types_of(Fact fact) const {
    return types_by_fact_[static_cast<std::size_t>(fact)];
  }
  [[nodiscard]] const MachineBinding& machine(std::uint32_t index) const {
    return *static_cast<const MachineBinding*>(public_machines[index]);
  }
  /// `binding` itself, unless its type packs several facts. Null if we do not know the one that the event states.
  [[nodiscard]] const Binding* variant_of(const Event& event, const Binding& binding) const;
  [[nodiscard]] const Name* interrupt_name(const Event& entry, const Binding& binding, std::int64_t number);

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
  IntegerField interrupt_flags;

 private:
  void add_machine(const Trace& trace, TimeRange span);
  void add_sources(MachineBinding& machine);
  void bind_types(MachineBinding& machine, std::span<const BoundMapping> mappings);
  void bind_interrupts(MachineBinding& machine, std::span<const BoundMapping> mappings);
  void pair_user_space();

  // call_bindings.cpp
  void bind_calls(MachineBinding& machine, std::span<const BoundMapping> mappings);
  const SyscallNumbers& numbers_for(const MachineBinding& machine, const BoundMapping& bound,
                                    std::span<const BoundMapping> mappings);
  const CallFields* call_fields_of(const EventType& type, const Binding& binding);
  BoundInteger bind(const EventType& type, const std::vector<std::string_view>& paths);

  std::array<std::vector<const EventType*>, static_cast<std::size_t>(Fact::other) + 1> types_by_fact_;
  IntegerField sub_id_;
  std::deque<std::vector<BoundMapping>> mappings_;
  std::deque<SyscallNumbers> numbers_;
  std::deque<std::vector<Binding>> variants_;
  std::deque<IntegerField> bound_fields_;
  std::deque<CallFields> call_fields_;
  std::deque<ArgumentFields> arguments_;
  bool has_arguments_ = false;
};

/// The names that a state dump gives to numbers. It is read ahead, since it is written while events already occur.
std::map<std::int64_t, std::string> read_dump(const TraceSet& traces, std::span<const BoundMapping> mappings,
                                              Fact fact);

}  // namespace tracebraid::kernel
