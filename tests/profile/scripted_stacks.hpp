#pragma once

#include <mutex>
#include <tracebraid/stack_source.hpp>
#include <tracebraid/text.hpp>

#include "tests/hooks/script.hpp"

namespace tracebraid::test {

/// Takes an event's stack from its field `stack`, as "outer inner". Names in capitals are the kernel's.
/// Events with a `period` are samples.
class ScriptedStacks final : public StackSource {
 public:
  [[nodiscard]] bool has_samples() const override { return true; }
  [[nodiscard]] Sample describe(const Event& event) const override {
    return {.weight = field<std::uint64_t>(event, "period").value_or(1),
            .tid = field<std::int64_t>(event, "thread"),
            .comm = "app"};
  }
  [[nodiscard]] std::optional<StackKind> kind_of(const EventType& type) const override {
    if (type.find("stack") == nullptr) return std::nullopt;
    return StackKind{type.name == "clock" ? "ns" : "events", type.find("period") != nullptr, true};
  }
  [[nodiscard]] std::unique_ptr<Sampler> sampler(const TraceSet& /*traces*/, const Trace& /*trace*/) const override {
    return std::make_unique<FieldSampler>(this);
  }
  [[nodiscard]] std::vector<const Frame*> frames(StackId stack) const override {
    const std::scoped_lock lock{mutex_};
    return stacks_.at(static_cast<std::size_t>(stack));
  }
  [[nodiscard]] std::vector<std::string> notes(std::span<const StackCount> /*used*/) const override { return {}; }

 private:
  template <class T>
  static std::optional<T> field(const Event& event, std::string_view name) {
    return event[Field<std::optional<T>>{std::array{&event.type()}, name}];
  }

  struct FieldSampler final : Sampler {
    explicit FieldSampler(const ScriptedStacks* owner) : source{owner} {}

    Sample sample(const Event& event) override {
      Sample sample = source->describe(event);
      sample.stack = source->add(field<std::string_view>(event, "stack").value_or(""));
      return sample;
    }

    const ScriptedStacks* source;
  };

  /// Equal stacks get different ids, as they do where only an address differs.
  StackId add(std::string_view text) const {
    const std::scoped_lock lock{mutex_};
    std::vector<const Frame*>& stack = stacks_.emplace_back();
    for (const std::string& name : split(text, " ")) {
      const Module* const module = std::isupper(name.front()) != 0 ? &kernel_ : &program_;
      stack.push_back(&frames_.emplace_back(Frame{names_.emplace_back(name), module, 0, {}, 0, true}));
    }
    return StackId{stacks_.size() - 1};
  }

  Module kernel_{"[kernel.kallsyms]", "", "", true};
  Module program_{"app", "/app", "", false};
  mutable std::mutex mutex_;
  mutable std::deque<std::string> names_;
  mutable std::deque<Frame> frames_;
  mutable std::vector<std::vector<const Frame*>> stacks_{1};
};

/// A script whose samples and switches have stacks.
struct StackScript : Script {
  StackScript& sample(std::int64_t time, std::int64_t tid, const std::string& stack, std::int64_t period = 10,
                      const std::string& name = "clock") {
    event(time, 0, name, {{"thread", tid}, {"period", period}, {"stack", stack}});
    return *this;
  }
  StackScript& leaves_in(std::int64_t time, std::int64_t from, std::int64_t to, const std::string& stack,
                         std::int64_t state = 1) {
    event(time, 0, "sched_switch",
          {{"prev_comm", fmt::format("t{}", from)},
           {"prev_tid", from},
           {"prev_state", state},
           {"next_comm", fmt::format("t{}", to)},
           {"next_tid", to},
           {"stack", stack}});
    return *this;
  }

  [[nodiscard]] TraceSet with_stacks() const {
    const TraceSet plain = opened();
    std::vector<Trace> traces{plain.traces().begin(), plain.traces().end()};
    traces.front().stacks = std::make_shared<ScriptedStacks>();
    return TraceSet{std::move(traces)};
  }
};

}  // namespace tracebraid::test
