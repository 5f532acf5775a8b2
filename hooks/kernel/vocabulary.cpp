#include "hooks/kernel/vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <set>
#include <unordered_map>

#include "hooks/kernel/phrases.hpp"

namespace tracebraid::kernel {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

struct Part {
  std::string_view name;
  bool is_required = false;
  std::vector<std::string_view> paths;
  std::string_view constant;

  [[nodiscard]] bool is_text() const { return name.ends_with("name") || name.ends_with("text"); }
};

/// A phrase, taken apart.
struct Rule {
  const Phrase* phrase;
  std::vector<std::string_view> events;
  std::vector<Part> parts;

  explicit Rule(const Phrase& source) : phrase{&source}, events{split(source.events, ' ')} {
    for (const std::string_view text : split(source.parts, ' ')) {
      const auto end = text.find_first_of("?=:");
      const std::string_view value = text.substr(text.find_first_of("=:") + 1);
      parts.push_back(text[end] == ':' ? Part{text.substr(0, end), false, {}, value}
                                       : Part{text.substr(0, end), text[end] == '=', split(value, '|'), {}});
    }
  }

  [[nodiscard]] const Part& part(std::string_view name) const {
    static const Part none;
    const auto found = std::ranges::find(parts, name, &Part::name);
    return found == parts.end() ? none : *found;
  }
};

/// The rules, and an index of their event names, since a trace declares thousands of events.
struct Rules {
  struct Pattern {
    std::size_t rule;
    std::string_view prefix, suffix;
  };

  std::vector<Rule> all{phrases().begin(), phrases().end()};
  std::unordered_map<std::string_view, std::vector<std::size_t>> exact;
  std::vector<Pattern> patterns;

  Rules() {
    for (std::size_t rule = 0; rule < all.size(); ++rule) {
      for (const std::string_view event : all[rule].events) {
        if (const auto star = event.find('*'); star == std::string_view::npos) {
          exact[event].push_back(rule);
        } else {
          patterns.push_back({rule, event.substr(0, star), event.substr(star + 1)});
        }
      }
    }
  }

  /// Each with what its `*` stood for. A name that is known exactly matches no pattern.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::string_view>> naming(std::string_view name) const {
    std::vector<std::pair<std::size_t, std::string_view>> found;
    if (const auto known = exact.find(name); known != exact.end()) {
      for (const std::size_t rule : known->second) found.emplace_back(rule, "");
      return found;
    }
    for (const auto& [rule, prefix, suffix] : patterns) {
      if (name.size() > prefix.size() + suffix.size() && name.starts_with(prefix) && name.ends_with(suffix)) {
        found.emplace_back(rule, name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
      }
    }
    return found;
  }
};

const Rules& rules() {
  static const Rules parsed;
  return parsed;
}

const Rule& rule_of(const Phrase* phrase) { return rules().all[static_cast<std::size_t>(phrase - phrases().data())]; }

std::string plain_name(const EventType& type) {
  constexpr std::string_view prototype = "default.TRACE_EV_";
  if (type.name.starts_with(prototype)) return "core." + boost::to_lower_copy(type.name.substr(prototype.size()));
  // LTTng to 2.5 names exit_group's entry as ftrace would name the exit of "group".
  if (type.name == "sys_exit_group" || (type.name == "sys_exit" && type.trace->format.starts_with("CTF")))
    return "syscall_entry_" + type.name.substr(4);
  return type.name.substr(type.name.find(':') + 1);
}

const FieldType* find_part(const EventType& type, const Part& part) {
  for (const std::string_view path : part.paths) {
    const FieldType* const field = type.find(path);
    if (field != nullptr && (part.is_text() ? field->kind == Kind::string : field->is_integral())) return field;
  }
  return nullptr;
}

std::string_view limited_by(Fact fact) {
  if (fact == Fact::context_switch) return "all tables of CPU time, waits and threads";
  if (fact == Fact::wakeup) return "sched_latency and sched_worst";
  if (fact == Fact::syscall_entry || fact == Fact::syscall_exit) return "syscalls and io_by_thread";
  if (fact == Fact::interrupt_entry || fact == Fact::interrupt_exit) return "irqs";
  if (fact == Fact::block_issue || fact == Fact::block_complete) return "block_latency";
  if (fact == Fact::dumped_file || (fact >= Fact::file_open && fact <= Fact::file_use)) return "io_by_file";
  return fact >= Fact::packet_sent ? "clock synchronisation" : "the names and processes of threads";
}

std::string complaint(const EventType& type, std::string_view path, std::string_view tables) {
  return fmt::format(R"(Event "{}" has no usable field "{}", which limits {}.)", type.name,
                     path.substr(path.find('.') + 1), tables);
}

void translate_type(const EventType& type, std::map<std::size_t, Wording>& wordings,
                    std::set<std::string>& complaints) {
  const std::string name = plain_name(type);
  std::string unmet;
  for (const auto& [index, stem] : rules().naming(name)) {
    const Rule& rule = rules().all[index];
    if (!type.trace->format.starts_with(rule.part("only_in").constant)) continue;
    const auto missing = std::ranges::find_if(
        rule.parts, [&](const Part& part) { return part.is_required && find_part(type, part) == nullptr; });
    if (missing != rule.parts.end()) {
      if (unmet.empty() && rule.part("guess").constant.empty())
        unmet = complaint(type, missing->paths.front(), limited_by(rule.phrase->fact));
      continue;
    }
    if (const Part& state = rule.part("state"); !state.paths.empty() && find_part(type, state) == nullptr) {
      complaints.insert(complaint(type, state.paths.front(), "sched_preempted and the status of threads"));
    }
    Wording& wording = wordings[index];
    wording.phrase = rule.phrase;
    wording.types.push_back(&type);
    wording.stems.emplace_back(stem);
    if (!rule.phrase->sub_id) return;
  }
  if (!unmet.empty()) complaints.insert(unmet);
}

}  // namespace

IntegerField Wording::integer(std::string_view part) const { return {types, rule_of(phrase).part(part).paths}; }
TextField Wording::text(std::string_view part) const { return {types, rule_of(phrase).part(part).paths}; }
std::string_view Wording::constant(std::string_view part) const { return rule_of(phrase).part(part).constant; }
const FieldType* Wording::type_of(const EventType& type, std::string_view part) const {
  return find_part(type, rule_of(phrase).part(part));
}

Translation translate(const Trace& trace) {
  std::map<std::size_t, Wording> wordings;
  std::set<std::string> complaints;
  if (!trace.user_space) {
    for (const EventType& type : trace.types) translate_type(type, wordings, complaints);
  }
  Translation translation{{}, {complaints.begin(), complaints.end()}};
  for (auto& [index, wording] : wordings) translation.wordings.push_back(std::move(wording));
  return translation;
}

bool is_kernel_trace(const Trace& trace) {
  if (trace.user_space) return false;
  return trace.property("domain") == "kernel" || std::ranges::any_of(trace.types, [](const EventType& type) {
           return std::ranges::any_of(rules().naming(plain_name(type)), [](const auto& match) {
             return rules().all[match.first].part("guess").constant.empty();
           });
         });
}

}  // namespace tracebraid::kernel
