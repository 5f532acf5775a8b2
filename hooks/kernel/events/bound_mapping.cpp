#include "hooks/kernel/events/bound_mapping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>
#include <set>
#include <unordered_map>

namespace tracebraid::kernel {
namespace {

/// The mappings' event names, made quick to search, since a trace declares thousands of events.
class NameIndex {
 public:
  struct Match {
    const EventMapping* mapping;
    std::string_view stem;  ///< What its `*` stood for.
  };

  NameIndex() {
    for (const EventMapping& mapping : event_mappings()) {
      for (const std::string_view event : mapping.events) {
        if (const auto star = event.find('*'); star == std::string_view::npos) {
          exact_[event].push_back({&mapping, ""});
        } else {
          patterns_.push_back({&mapping, event.substr(0, star), event.substr(star + 1)});
        }
      }
    }
  }

  /// A name that is known exactly matches no pattern.
  [[nodiscard]] std::vector<Match> matches(std::string_view name) const {
    if (const auto known = exact_.find(name); known != exact_.end()) return known->second;
    std::vector<Match> found;
    for (const auto& [mapping, prefix, suffix] : patterns_) {
      if (name.size() > prefix.size() + suffix.size() && name.starts_with(prefix) && name.ends_with(suffix))
        found.push_back({mapping, name.substr(prefix.size(), name.size() - prefix.size() - suffix.size())});
    }
    return found;
  }

 private:
  struct Pattern {
    const EventMapping* mapping;
    std::string_view prefix, suffix;
  };

  std::unordered_map<std::string_view, std::vector<Match>> exact_;
  std::vector<Pattern> patterns_;
};

const NameIndex& name_index() {
  static const NameIndex index;
  return index;
}

/// Of the tracers whose events have plain names, only LTTng writes packets with a context.
bool has_packet_context(const EventType& type) { return type.block != nullptr && type.find("common_pid") == nullptr; }

std::string plain_name(const EventType& type) {
  constexpr std::string_view prototype = "default.TRACE_EV_";
  if (type.name.starts_with(prototype)) return "core." + boost::to_lower_copy(type.name.substr(prototype.size()));
  // LTTng to 2.5 names exit_group's entry as ftrace would name the exit of "group".
  if (type.name == "sys_exit_group" || (type.name == "sys_exit" && has_packet_context(type)))
    return "syscall_entry_" + type.name.substr(4);
  return std::string{short_name(type.name)};
}

template <class Meaning>
std::span<const std::string_view> paths_of(const FieldMapping<Meaning>& field) {
  return {field.paths.begin(), std::ranges::find(field.paths, "")};
}

template <class Meaning>
const FieldType* find_field(const EventType& type, const FieldMapping<Meaning>& field) {
  for (const std::string_view path : paths_of(field)) {
    const FieldType* const found = type.find(path);
    if (found != nullptr && (std::same_as<Meaning, Text> ? found->kind == Kind::string : found->is_integral()))
      return found;
  }
  return nullptr;
}

/// The path of the first required field that the type lacks.
std::optional<std::string_view> missing_field(const EventType& type, const EventMapping& mapping) {
  for (const auto& field : mapping.numbers) {
    if (field.is_required && find_field(type, field) == nullptr) return field.paths.front();
  }
  for (const auto& field : mapping.texts) {
    if (field.is_required && find_field(type, field) == nullptr) return field.paths.front();
  }
  return std::nullopt;
}

std::string_view limited_by(Fact fact) {
  if (fact == Fact::context_switch) return "all tables of CPU time, waits and threads";
  if (fact == Fact::wakeup) return "sched_latency and sched_worst";
  if (fact == Fact::syscall_entry || fact == Fact::syscall_exit) return "syscalls and io_by_thread";
  if (fact == Fact::interrupt_entry || fact == Fact::interrupt_exit) return "irqs";
  if (fact == Fact::block_issue || fact == Fact::block_complete) return "block_latency";
  if (fact == Fact::dumped_file || (fact >= Fact::file_open && fact <= Fact::file_use)) return "io_by_file";
  if (fact == Fact::packet_sent || fact == Fact::packet_received) return "clock synchronisation";
  return "the names and processes of threads";
}

std::string complaint(const EventType& type, std::string_view path, std::string_view tables) {
  return fmt::format(R"(Event "{}" has no usable field "{}", which limits {}.)", type.name,
                     path.substr(path.find('.') + 1), tables);
}

void bind_type(const EventType& type, std::map<const EventMapping*, BoundMapping>& bound,
               std::set<std::string>& complaints) {
  const std::string name = plain_name(type);
  std::string unmet;
  for (const auto& [mapping, stem] : name_index().matches(name)) {
    if (mapping->needs_packet_context && !has_packet_context(type)) continue;
    if (const auto missing = missing_field(type, *mapping)) {
      if (unmet.empty() && !mapping->is_guess) unmet = complaint(type, *missing, limited_by(mapping->fact));
      continue;
    }
    const auto state = std::ranges::find(mapping->numbers, Number::state, &FieldMapping<Number>::meaning);
    if (mapping->fact == Fact::context_switch && find_field(type, *state) == nullptr)
      complaints.insert(complaint(type, state->paths.front(), "sched_preempted and the status of threads"));
    BoundMapping& one = bound[mapping];
    one.mapping = mapping;
    one.types.push_back(&type);
    one.stems.emplace_back(stem);
    if (!mapping->sub_id) return;
  }
  if (!unmet.empty()) complaints.insert(unmet);
}

}  // namespace

const FieldType* BoundMapping::type_of(const EventType& type, Number meaning) const {
  const auto field = std::ranges::find(mapping->numbers, meaning, &FieldMapping<Number>::meaning);
  return field == mapping->numbers.end() ? nullptr : find_field(type, *field);
}

BoundMappings bind_mappings(const Trace& trace) {
  std::map<const EventMapping*, BoundMapping> by_mapping;
  std::set<std::string> complaints;
  if (!trace.user_space) {
    for (const EventType& type : trace.types) bind_type(type, by_mapping, complaints);
  }
  BoundMappings bound{{}, {complaints.begin(), complaints.end()}};
  for (auto& [mapping, one] : by_mapping) {
    for (const auto& field : mapping->numbers)
      one.numbers[static_cast<std::size_t>(field.meaning)] = {one.types, paths_of(field)};
    for (const auto& field : mapping->texts)
      one.texts[static_cast<std::size_t>(field.meaning)] = {one.types, paths_of(field)};
    bound.all.push_back(std::move(one));
  }
  return bound;
}

bool is_kernel_trace(const Trace& trace) {
  if (trace.user_space) return false;
  return trace.property("domain") == "kernel" || std::ranges::any_of(trace.types, [](const EventType& type) {
           return std::ranges::any_of(name_index().matches(plain_name(type)),
                                      [](const NameIndex::Match& match) { return !match.mapping->is_guess; });
         });
}

}  // namespace tracebraid::kernel
