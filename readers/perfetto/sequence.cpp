#include "readers/perfetto/sequence.hpp"

#include <algorithm>

namespace tracebraid::perfetto {

// A writer that numbers no sequences never says that it starts afresh either.
Sequence::Sequence(std::uint32_t number, Budget& budget) : id{number}, has_state{number == 0}, budget_{&budget} {
  budget.spend(sizeof(Sequence) + (8 * Budget::entry_bytes));
}

void Sequence::clear_state() {
  budget_->refund(std::exchange(spent_bytes_, 0));
  interned_.clear();
  counters_.clear();
  default_clock_ = boot_clock;
  default_track = 0;
  legacy_clock_us.reset();
  has_state = true;
  ++generation;
}

void Sequence::lose(const Loss& loss) {
  const ClockId default_clock = default_clock_;
  clear_state();
  // Otherwise a packet that does not say that it needs the state would be taken for one on the boot clock.
  default_clock_ = default_clock;
  has_state = id == 0;
  std::erase_if(clocks, [](const auto& entry) { return entry.second.is_incremental; });
  last_loss = loss;
  ++loss_count;
}

void Sequence::add_interned(std::string_view message) {
  constexpr std::array tables{interned_data::categories, interned_data::event_names, interned_data::annotation_names,
                              interned_data::kernel_symbols, interned_data::annotation_strings};
  for (const WireField& field : Fields{message}) {
    if (std::ranges::count(tables, field.number) != 0) intern(field, bytes_in(field.bytes, interned_name::name));
  }
}

void Sequence::add_interned_messages(std::string_view message, std::initializer_list<Number> tables) {
  for (const WireField& field : Fields{message}) {
    if (std::ranges::count(tables, field.number) != 0) intern(field, field.bytes);
  }
}

void Sequence::intern(const WireField& entry, std::string_view text) {
  const auto [known, is_new] = interned_.try_emplace({entry.number, number_in(entry.bytes, interned_name::id)});
  if (!is_new && known->second == text) return;
  if (!is_new) ++generation;
  spent_bytes_ += Budget::entry_bytes + text.size();
  budget_->spend(Budget::entry_bytes + text.size());
  known->second = text;
}

void Sequence::set_defaults(std::string_view message) {
  const auto clock = static_cast<ClockId>(number_in(message, packet::clock_id));
  default_clock_ = clock != 0 ? clock : boot_clock;
  default_track = number_in(bytes_in(message, packet::track_event), track_event::track_uuid);
}

const std::string* Sequence::interned(Number table, std::uint64_t entry_id) const {
  const auto found = interned_.find({table, entry_id});
  return found == interned_.end() ? nullptr : &found->second;
}

double Sequence::add_to_counter(std::uint64_t track, double difference) {
  const auto [entry, is_new] = counters_.try_emplace(track);
  if (is_new) {
    spent_bytes_ += Budget::entry_bytes;
    budget_->spend(Budget::entry_bytes);
  }
  return entry->second += difference;
}

std::optional<Reading> Sequence::read_clock(ClockId clock, std::uint64_t stamp) {
  if (clock == 0) clock = default_clock_;
  if (!SequenceClock::has_id(clock)) return Reading{clock, stamp};
  const auto found = clocks.find(clock);
  return found == clocks.end() ? std::nullopt : std::optional{found->second.read(stamp)};
}

}  // namespace tracebraid::perfetto
