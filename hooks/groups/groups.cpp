#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/builtin.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/groups/expressions.hpp"
#include "hooks/groups/group_table.hpp"

namespace tracebraid {
namespace groups {
namespace {

using Is = filter::Operand::Kind;

/// A key may bear the name of a figure, as the field `count` of `read` does. In parentheses it means the same.
std::string column_name(const std::string& key) {
  constexpr std::array<std::string_view, 9> figures{"count", "min",       "max",       "total",     "begin_ns",
                                                    "value", "value_p50", "value_p99", "value_p999"};
  return std::ranges::count(figures, key) != 0 ? "(" + key + ")" : key;
}

/// Puts one worker's events into their groups.
class Grouper {
 public:
  Grouper(const Expressions& expressions, GroupTable& groups, std::size_t type_count)
      : expressions_{&expressions}, groups_{&groups}, latest_(type_count) {}

  void add(const Event& event) {
    const kernel::State* const state = expressions_->state;
    const filter::Input input{&event, event.cpu(), state != nullptr ? state->thread_of(event) : nullptr};
    const std::uint32_t type = event.type_index();
    Group& group = group_of(type, input);
    ++group.count;
    if (!expressions_->value) return;

    const filter::Operand value = evaluate(*expressions_->value, type, input);
    if (value.kind == Is::real) {
      made(group.reals).add(value.real);
    } else if (value.kind == Is::integer && expressions_->value->is_real) {
      made(group.reals).add(static_cast<double>(value.integer));
    } else if (value.kind == Is::integer) {
      made(group.integers).add(value.integer);
    }
  }

 private:
  /// All that decides an event's group, unless the keys read its fields or its time.
  struct Origin {
    const kernel::Thread* thread = nullptr;
    std::uint64_t identity_changes = 0;
    std::optional<unsigned> cpu;
    std::uint32_t type = 0;

    bool operator==(const Origin&) const = default;
  };
  struct Recent {
    Origin origin;
    Group* group = nullptr;
  };

  Group& group_of(std::uint32_t type, const filter::Input& input) {
    // Without a kernel's thread, the words for one can mean fields.
    if (expressions_->keys_read_events || (expressions_->state != nullptr && input.thread == nullptr))
      return find_group(type, input);
    const bool has_thread = input.thread != nullptr;
    const std::uint64_t changes = has_thread ? expressions_->state->identity_changes() : 0;
    const Origin origin{input.thread, changes, input.cpu, type};
    const std::uint32_t hash = type + (input.cpu.value_or(0) * 61) + (has_thread ? input.thread->index * 257 : 0);
    Recent& recent = recent_[hash % recent_.size()];
    if (recent.group == nullptr || recent.origin != origin) recent = {origin, &find_group(type, input)};
    return *recent.group;
  }

  Group& find_group(std::uint32_t type, const filter::Input& input) {
    key_.clear();
    for (const Expression& key : expressions_->keys) key_.add(evaluate(key, type, input));
    GroupTable::Entry*& entry = latest_[type];
    if (entry == nullptr || !PackedKey::Equal{}(entry->first, key_.words()))
      entry = &groups_->find_or_add(key_.words());
    return entry->second;
  }

  [[gnu::always_inline]] static filter::Operand evaluate(const Expression& expression, std::uint32_t type,
                                                         const filter::Input& input) {
    filter::Operand operand = expression.by_type[type](input);
    // Bit operators give signed results, but the page of an address is an address.
    if (expression.is_address && operand.is_bits) operand.integer = static_cast<std::uint64_t>(operand.integer);
    return operand;
  }

  const Expressions* expressions_;
  GroupTable* groups_;
  PackedKey key_;
  /// By type. Its next event is often of the same group, which spares the lookup.
  std::vector<GroupTable::Entry*> latest_;
  std::array<Recent, 1024> recent_;
};

class Groups {
 public:
  using Totals = GroupTable;

  explicit Groups(const Setup& setup) : traces_{setup.traces()}, expressions_{read_options(setup)} {}

  void subscribe(Setup& setup, Totals& groups) const {
    auto& grouper = setup.keep<Grouper>(expressions_, groups, traces_.types().size());
    // The thread is the one before the event, as in a filter.
    setup.subscribe("*", Priority::before_state).call([&grouper](const Event& event) { grouper.add(event); });
  }

  void finish(const Totals& groups, Results& results) const {
    const auto& keys = expressions_.keys;
    const auto interval = std::ranges::find_if(keys, [](const Expression& key) { return key.interval.has_value(); });
    Table& table = results.add_table("groups", columns(interval != keys.end()));
    table.title = title();
    table.order = {expressions_.value && !expressions_.value->is_address ? "-total" : "-count"};
    if (interval != keys.end()) table.order.insert(table.order.begin(), interval->text);

    for (const auto& [key, group] : groups.entries()) {
      Row& row = table.rows.emplace_back(PackedKey::unpack(key));
      if (interval != keys.end()) {
        const std::int64_t number = std::get<std::int64_t>(row[interval - keys.begin()]);
        row.push_back(to_cell(traces_.begin_time() + (number * *interval->interval)));
      }
      row.push_back(to_cell(group.count));
      if (group.integers) std::ranges::move(group.integers->cells(), std::back_inserter(row));
      if (group.reals) std::ranges::move(group.reals->cells(), std::back_inserter(row));
      row.resize(table.columns.size());
    }
    if (expressions_.value) add_notes(groups, results.notes, expressions_.value->text);
  }

 private:
  static Expressions read_options(const Setup& setup) {
    const auto keys = setup.option<std::string>("by", "", "The keys: expressions, separated by commas");
    return {setup, keys, setup.option<std::string>("value", "", "An expression to add up in each group")};
  }

  [[nodiscard]] std::vector<ColumnInfo> columns(bool has_interval) const {
    const auto unit_of = [](const Expression& one) { return one.is_address ? Unit::address : Unit::none; };
    std::vector<ColumnInfo> all;
    for (const Expression& key : expressions_.keys) all.push_back({column_name(key.text), Combine::key, unit_of(key)});
    if (has_interval) all.push_back({"begin_ns", Combine::local, Unit::timestamp});
    all.push_back({"count", Combine::sum});
    if (!expressions_.value) return all;
    const Expression& value = *expressions_.value;
    all.push_back({"min", Combine::minimum, unit_of(value)});
    all.push_back({"max", Combine::maximum, unit_of(value)});
    // Sums of reals would depend on the order in which runs are added up.
    all.push_back({"total", value.is_real ? Combine::local : Combine::sum});
    if (!value.is_real) all.push_back({"value", Combine::distribution, unit_of(value)});
    return all;
  }

  [[nodiscard]] std::string title() const {
    std::string text = expressions_.value ? "Values of " + expressions_.value->text : "Events";
    for (const Expression& key : expressions_.keys)
      text += (&key == expressions_.keys.data() ? " by " : ", ") + key.text;
    return text;
  }

  static void add_notes(const GroupTable& groups, std::vector<std::string>& notes, const std::string& value) {
    bool some_lack_it = false;
    bool has_negatives = false;
    bool overflows = false;
    for (const auto& [key, group] : groups.entries()) {
      const IntegerFigures* const integers = group.integers.get();
      some_lack_it |=
          group.count != (integers != nullptr ? integers->count() : 0) + (group.reals ? group.reals->count : 0);
      has_negatives |= integers != nullptr && integers->negative_count != 0;
      overflows |= integers != nullptr && !integers->total_fits();
    }
    if (some_lack_it)
      notes.push_back(
          fmt::format("Events without {} are in count, and in no other figure. --event chooses events.", value));
    if (has_negatives) {
      notes.push_back(fmt::format(
          "A group with negative values has no distribution. --filter '{} >= 0' gives that of the others.", value));
    }
    if (overflows) notes.emplace_back("A group whose total does not fit in 64 bits has no total and no distribution.");
  }

  TraceSet traces_;
  Expressions expressions_;
};

}  // namespace
}  // namespace groups

void hooks::add_groups(Registry& registry) {
  registry.add_mergeable<groups::Groups>("groups", "Counts events by any keys: this is --group-by and --value");
}

void add_grouping(Pass& pass, const std::vector<std::string>& keys, const std::string& value) {
  if (keys.empty() && value.empty()) return;
  if (std::ranges::count(pass.hooks, "groups") == 0) pass.hooks.emplace_back("groups");
  pass.options["groups.by"] = fmt::to_string(fmt::join(keys, ","));
  pass.options["groups.value"] = value;
}

}  // namespace tracebraid
