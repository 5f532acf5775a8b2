#include "readers/perf/stacks.hpp"

#include "readers/perf/stack_walker.hpp"
#include "readers/symbols/weights.hpp"

namespace tracebraid::perf {
namespace {

/// Whose sample it is, as perf numbers them, and when by its clock.
struct Origin {
  Origin(const StoredSample& sample, ByteOrder order) {
    const auto& [attribute, bytes, flags] = sample;
    if (attribute->time_offset != 0) time = load<std::uint64_t>(&bytes[attribute->time_offset], order);
    if (attribute->thread_offset == 0) return;
    pid = static_cast<std::int32_t>(load<std::uint32_t>(&bytes[attribute->thread_offset], order));
    tid = static_cast<std::int32_t>(load<std::uint32_t>(&bytes[attribute->thread_offset + 4], order));
  }

  std::int32_t pid = -1;
  std::int32_t tid = -1;
  std::uint64_t time = ~std::uint64_t{1};  ///< Without times, all that was ever mapped is there.
};

std::uint64_t weight_of(const StoredSample& stored, ByteOrder order) {
  const unsigned offset = stored.attribute->period_offset;
  return offset != 0 ? load<std::uint64_t>(&stored.bytes[offset], order)
                     : std::max<std::uint64_t>(stored.attribute->period, 1);
}

class PerfStacks final : public symbols::TabledStacks, public SymbolTable {
 public:
  PerfStacks(std::shared_ptr<const SampleDecoder> decoder, MappingLog log, const OpenOptions& options,
             const Trace& trace)
      : decoder_{std::move(decoder)}, processes_{std::move(log), decoder_->recording(), trace, options} {}

  [[nodiscard]] bool has_samples() const override { return true; }

  [[nodiscard]] Sample describe(const Event& event) const override {
    const auto stored = decoder_->sample_of(event);
    if (!stored) return {};
    const Origin origin{*stored, decoder_->recording().order};
    Sample sample = decoder_->threads().describe(origin.pid, origin.tid, origin.time);
    sample.weight = weight_of(*stored, decoder_->recording().order);
    return sample;
  }

  [[nodiscard]] std::optional<StackKind> kind_of(const EventType& type) const override {
    const Attribute* const attribute = decoder_->attribute_of(type.index - type.trace->types.front().index);
    if (attribute == nullptr || !attribute->tells_code()) return std::nullopt;
    StackKind kind = symbols::kind_of_perf_event(type.name, attribute->is_tracepoint);
    kind.has_chains = attribute->has_callers();
    return kind;
  }

  [[nodiscard]] std::unique_ptr<Sampler> sampler(const TraceSet& /*traces*/, const Trace& trace) const override {
    return std::make_unique<PerfSampler>(*this, trace);
  }

  [[nodiscard]] std::optional<Symbol> find(std::uint64_t address) const override {
    return processes_.kernel().symbol(address);
  }

  [[nodiscard]] std::optional<Symbol> find_for(const Event& event, std::uint64_t address) const override {
    const auto sample = decoder_->sample_of(event);
    if (!sample) return find(address);
    const Origin origin{*sample, decoder_->recording().order};
    const symbols::AddressSpace* const space = processes_.spaces().of(origin.pid, origin.time).first;
    const symbols::Mapping* const mapping = space != nullptr ? space->find(address, origin.time).mapping : nullptr;
    return mapping != nullptr ? mapping->code->symbol(address - mapping->begin + mapping->offset) : find(address);
  }

 private:
  class PerfSampler final : public Sampler {
   public:
    PerfSampler(const PerfStacks& source, const Trace& trace)
        : decoder_{source.decoder_.get()},
          spaces_{&source.processes_.spaces()},
          order_{decoder_->recording().order},
          walker_{{source.processes_, source.nowhere_, source.table}, source.table, trace.architecture, order_} {}

    Sample sample(const Event& event) override {
      const auto stored = decoder_->sample_of(event);
      if (!stored) return {};
      const auto& [attribute, bytes, flags] = *stored;
      const Origin origin{*stored, order_};
      const SeenThread& thread = thread_of(origin);
      const StackId stack =
          attribute->tells_code() ? walker_.walk(*attribute, bytes, flags, thread.space, origin.time) : StackId::none;
      return {stack, weight_of(*stored, order_), thread.sample.tid, thread.sample.pid, thread.sample.comm};
    }

   private:
    struct SeenThread {
      std::int32_t pid = 0;
      std::int32_t tid = 0;
      const symbols::AddressSpace* space = nullptr;
      symbols::Validity validity{.until = 0};
      Sample sample{};
    };

    const SeenThread& thread_of(const Origin& origin) {
      const auto [pid, tid, time] = origin;
      SeenThread& seen = seen_[static_cast<std::uint32_t>(tid) % seen_.size()];
      if (seen.tid == tid && seen.pid == pid && seen.validity.holds_at(time)) return seen;
      const auto [space, validity] = spaces_->of(pid, time);
      seen = {pid, tid, space, validity, decoder_->threads().describe(pid, tid, time)};
      seen.validity.narrow(decoder_->threads().validity_of_name(tid, time));
      return seen;
    }

    const SampleDecoder* decoder_;
    const symbols::AddressSpaces* spaces_;
    ByteOrder order_;
    StackWalker walker_;
    std::array<SeenThread, 64> seen_{};
  };

  std::shared_ptr<const SampleDecoder> decoder_;
  Processes processes_;
  symbols::Code nowhere_{symbols::module_at(symbols::unknown_module)};
};

}  // namespace

void add_stacks(std::shared_ptr<const SampleDecoder> decoder, MappingLog log, const OpenOptions& options,
                Trace& trace) {
  const bool has_stacks = std::ranges::any_of(decoder->recording().attributes, &Attribute::tells_code);
  const auto stacks = std::make_shared<const PerfStacks>(std::move(decoder), std::move(log), options, trace);
  trace.symbols = stacks;
  if (has_stacks) trace.stacks = stacks;
}

}  // namespace tracebraid::perf
