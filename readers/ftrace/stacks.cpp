#include "readers/ftrace/stacks.hpp"

#include <algorithm>
#include <map>

#include "readers/common/own_blocks.hpp"
#include "readers/ftrace/stack_search.hpp"
#include "readers/symbols/kernel.hpp"
#include "readers/symbols/saved_threads.hpp"
#include "readers/symbols/stack_table.hpp"

namespace tracebraid::ftrace {
namespace {

using Integer = std::optional<std::int64_t>;

/// Every file describes stack entries, and only its events show whether it has any. This reads a few blocks of a large
/// file, evenly spread, and all of a small one.
bool shows_stack_entries(const Trace& trace, std::size_t stack_type) {
  constexpr std::size_t most_blocks = 32;
  std::size_t count = 0;
  for (const Tracefile& tracefile : trace.tracefiles) count += tracefile.blocks.size();
  for (OwnBlocks blocks{trace, (count / most_blocks) + 1}; const Block* const block = blocks.next();) {
    if (std::ranges::count(block->records, trace.types[stack_type].index, &Record::type) != 0) return true;
  }
  return false;
}

class EntryStacks final : public symbols::TabledStacks {
 public:
  EntryStacks(const Trace& trace, std::size_t stack_type, const OpenOptions& options)
      : stack_type_{stack_type},
        threads_{trace},
        search_{trace, options},
        kernel_{{.symbols = trace.symbols}, search_, options} {}

  [[nodiscard]] bool has_samples() const override { return false; }

  [[nodiscard]] std::optional<StackKind> kind_of(const EventType& type) const override {
    if (type.name == "user_stack" || !has_entries(*type.trace)) return std::nullopt;
    return StackKind{.has_chains = true};
  }

  [[nodiscard]] Sample describe(const Event& event) const override {
    const auto tid = event.find("common_pid");
    return threads_.describe(tid && tid->type().is_integral() ? Integer{tid->as_signed()} : std::nullopt);
  }

  [[nodiscard]] std::unique_ptr<Sampler> sampler(const TraceSet& traces, const Trace& trace) const override {
    return std::make_unique<EntrySampler>(*this, traces, trace);
  }

 private:
  /// A pass drops the events that no hook wants from its blocks, so this decodes them again.
  class EntrySampler final : public Sampler {
   public:
    EntrySampler(const EntryStacks& source, const TraceSet& traces, const Trace& trace)
        : source_{&source},
          traces_{traces},
          stack_type_{&trace.types[source.stack_type_]},
          tid_{types_of(trace), "common_pid"},
          flags_{types_of(trace), "common_flags"},
          depth_{types_of(trace), "size"} {}

    Sample sample(const Event& event) override {
      Sample sample = source_->threads_.describe(event[tid_]);
      if (&event.type() == stack_type_) {
        sample.stack = stack_in(event);
      } else if (source_->has_entries(*stack_type_->trace)) {
        sample.stack = stack_after(event);
      }
      return sample;
    }

   private:
    struct Decoded {
      Block block;
      std::size_t last_found = 0;
    };

    [[nodiscard]] std::span<const EventType* const> types_of(const Trace& trace) const {
      return traces_.types().subspan(trace.types.front().index, trace.types.size());
    }

    [[nodiscard]] StackSearch::Entry entry_of(const Event& event) const {
      return {event.time(), event[tid_], static_cast<std::uint64_t>(event[flags_].value_or(0))};
    }

    void load(Block& block, const Tracefile& tracefile, std::uint32_t number) const {
      if (block.tracefile != &tracefile || block.number != number) block.load(traces_, tracefile, number);
    }

    StackId stack_after(const Event& event) {
      const Tracefile& tracefile = event.tracefile();
      auto& [own, index] = decoded_[&tracefile];
      load(own, tracefile, event.block_number());
      // Events are nearly always asked for in order.
      const auto offset_bits = 8 * static_cast<std::size_t>(event.place.fields - event.place.block->data);
      const auto records = own.records.span();
      if (index >= records.size() || records[index].time() >= event.time()) index = 0;
      while (index < records.size() && records[index].begin_bits != offset_bits) ++index;
      if (index == records.size()) return StackId::none;

      StackSearch search{entry_of(event)};
      const Block* block = &own;
      for (std::size_t next = index + 1;; ++next) {
        if (next == block->records.size()) {
          if (block != &own || own.number + 1 == tracefile.blocks.size()) return StackId::none;
          load(following_, tracefile, own.number + 1);
          if (following_.records.empty()) return StackId::none;
          block = &following_;
          next = 0;
        }
        const Event entry = block->event(block->records[next]);
        const auto verdict = search.judge(entry_of(entry), &entry.type() == stack_type_);
        if (verdict != StackSearch::Verdict::further)
          return verdict == StackSearch::Verdict::found ? stack_in(entry) : StackId::none;
      }
    }

    StackId stack_in(const Event& entry) {
      const FieldType& word = stack_type_->find("caller")->element();
      const std::size_t word_bytes = word.size_bits / 8;
      // The addresses follow the depth, at their own alignment. Old kernels leave the depth 0, and end with all ones.
      const auto payload = entry.payload_bytes();
      const std::size_t first = entry[depth_] ? word_bytes : 0;
      const auto depth = static_cast<std::size_t>(entry[depth_].value_or(0));
      locations_.clear();
      for (std::size_t at = first; at + word_bytes <= payload.size() && (depth == 0 || locations_.size() < depth);
           at += word_bytes) {
        const std::uint64_t address = load_bits(payload.data(), 8 * at, word.size_bits, word.byte_order);
        if (address == 0 || address == low_mask(word.size_bits)) break;
        const symbols::Location*& location = known_[address];
        if (location == nullptr) location = source_->table.location(source_->kernel_, address - 1);
        locations_.push_back(location);
      }
      return source_->table.intern(locations_, symbols::Ending::unremarkable, recent_);
    }

    const EntryStacks* source_;
    TraceSet traces_;
    const EventType* stack_type_;
    Field<Integer> tid_, flags_, depth_;
    std::map<const Tracefile*, Decoded> decoded_;
    Block following_;
    absl::flat_hash_map<std::uint64_t, const symbols::Location*> known_;
    std::vector<const symbols::Location*> locations_;
    symbols::StackTable::Recent recent_;
  };

  [[nodiscard]] bool has_entries(const Trace& trace) const {
    return has_entries_.get([&] { return shows_stack_entries(trace, stack_type_); });
  }

  std::size_t stack_type_;
  symbols::SavedThreads threads_;
  symbols::FileSearch search_;
  symbols::Kernel kernel_;
  symbols::Lazy<bool> has_entries_;
};

}  // namespace

void add_stacks(const OpenOptions& options, Trace& trace) {
  const auto type = std::ranges::find(trace.types, "kernel_stack", &EventType::name);
  const FieldType* const callers = type != trace.types.end() ? type->find("caller") : nullptr;
  if (callers == nullptr || callers->kind != Kind::array || callers->element().kind != Kind::integer) return;
  if (const unsigned size_bits = callers->element().size_bits; size_bits == 32 || size_bits == 64)
    trace.stacks = std::make_shared<const EntryStacks>(trace, type - trace.types.begin(), options);
}

}  // namespace tracebraid::ftrace
