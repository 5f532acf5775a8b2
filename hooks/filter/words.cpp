#include "hooks/filter/words.hpp"

#include <algorithm>
#include <map>
#include <tracebraid/stacks.hpp>

namespace tracebraid::filter {
namespace {

using Is = Operand::Kind;
using Types = std::vector<const EventType*>;

template <class T>
Operand operand_of(const std::optional<T>& value) {
  if (!value) return {};
  if constexpr (std::same_as<T, std::string_view>) {
    return text(*value);
  } else if constexpr (std::floating_point<T>) {
    return {Is::real, 0, *value, {}};
  } else {
    return number(*value);
  }
}

void add_meaning(Word& word, Term term, const Types& types) {
  for (const EventType* type : types) word.by_type[type->index] = static_cast<std::uint32_t>(word.meanings.size());
  word.meanings.push_back(std::move(term));
}

template <class T>
Term read_as(const Types& types, std::string_view path, Is kind) {
  return Term::computed({kind, 0, 0, {}}, [handle = Field<std::optional<T>>{types, path}](const Input& input) {
    return operand_of((*input.event)[handle]);
  });
}

/// LTTng declares the result of `mmap` unsigned, so its errors are the greatest values of that size.
Term read_result(const Types& types, std::string_view path, unsigned size_bits) {
  return Term::computed(number(0), [handle = Field<std::uint64_t>{types, path}, size_bits](const Input& input) {
    constexpr __int128_t greatest_error = 4095;
    const __int128_t value = (*input.event)[handle];
    const __int128_t as_signed = value - (__int128_t{1} << size_bits);
    return number(as_signed >= -greatest_error ? as_signed : value);
  });
}

enum class Reading : std::uint8_t { real, text, signed_integer, unsigned_integer, result_32, result_64 };

std::optional<Reading> reading_of(const EventType& type, const FieldType& field) {
  if (field.kind == Kind::real) return Reading::real;
  if (field.kind == Kind::blob || (field.kind == Kind::string && field.encoding == Encoding::utf8))
    return Reading::text;
  if (!field.is_integral()) return std::nullopt;
  if (field.is_signed) return Reading::signed_integer;
  const bool is_result =
      field.name == "ret" && !type.trace->user_space && type.name.find("syscall_exit") != std::string::npos;
  if (is_result && field.size_bits == 32) return Reading::result_32;
  return is_result && field.size_bits == 64 ? Reading::result_64 : Reading::unsigned_integer;
}

Term read(const Types& types, std::string_view path, Reading reading) {
  if (reading == Reading::real) return read_as<double>(types, path, Is::real);
  if (reading == Reading::text) return read_as<std::string_view>(types, path, Is::text);
  if (reading == Reading::signed_integer) return read_as<std::int64_t>(types, path, Is::integer);
  if (reading == Reading::unsigned_integer) return read_as<std::uint64_t>(types, path, Is::integer);
  return read_result(types, path, reading == Reading::result_32 ? 32 : 64);
}

void add_field(Word& word, std::span<const EventType* const> types, std::string_view path) {
  struct Alike {
    Types types;
    const FieldType* field;
  };
  std::map<std::pair<Reading, const void*>, Alike> groups;
  for (const EventType* type : types) {
    const FieldType* const field = type->find(path);
    const auto reading = field != nullptr ? reading_of(*type, *field) : std::nullopt;
    if (!reading) continue;
    Alike& group = groups[{*reading, field->labels.get()}];
    group.types.push_back(type);
    group.field = field;
  }
  for (const auto& [kind, group] : groups) {
    Term term = read(group.types, path, kind.first);
    if (group.field->labels) term.enumeration = group.field;
    add_meaning(word, std::move(term), group.types);
  }
}

/// LTTng stores `$app.provider:name` as a variant, whose option tells the value's type event by event.
void add_application_context(Word& word, std::span<const EventType* const> types, std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter == '.' || letter == ':'; }, '_');
  for (const std::string& path : {"$ctx._app_" + name, "$ctx.app_" + name}) {
    add_field(word, types, path);
    for (const EventType* type : types) {
      const FieldType* const field = type->find(path);
      if (field == nullptr || field->kind != Kind::variant) continue;
      std::vector<Term> options;
      for (const FieldType& option : field->members) {
        if (const auto reading = reading_of(*type, option))
          options.push_back(read({type}, path + "." + option.name, *reading));
      }
      add_meaning(word,
                  Term::computed({Is::real, 0, 0, {}},
                                 [options](const Input& input) {
                                   for (const Term& option : options) {
                                     if (const Operand value = option(input); value.kind != Is::absent) return value;
                                   }
                                   return Operand{};
                                 }),
                  {type});
      word.meanings.back().is_of_any_kind = true;
    }
  }
}

Term thread_property(std::string_view word) {
  const auto with_thread = [](Operand kind, auto read_it) {
    return Term::computed(
        kind, [read_it](const Input& input) { return input.thread != nullptr ? read_it(*input.thread) : Operand{}; },
        true);
  };
  if (word == "comm") return with_thread(text(""), [](const kernel::Thread& thread) { return text(thread.comm); });
  if (word == "tid") return with_thread(number(0), [](const kernel::Thread& thread) { return number(thread.tid); });
  return with_thread(number(0), [](const kernel::Thread& thread) { return operand_of(thread.pid); });
}

/// A sample names its own thread, whatever is known of its CPU.
Term sampled_property(std::string_view word, bool has_kernel) {
  if (word == "tid")
    return Term::computed(number(0), [](const Input& input) { return operand_of(Stacks::describe(*input.event).tid); });
  if (word == "pid")
    return Term::computed(number(0), [](const Input& input) { return operand_of(Stacks::describe(*input.event).pid); });
  return Term::computed(text(""), [has_kernel](const Input& input) {
    const Sample sample = Stacks::describe(*input.event);
    // That is what the kernel's state calls it in the other events.
    return text(has_kernel && sample.tid == 0 ? "idle" : sample.comm);
  });
}

void add_thread_word(Word& word, const std::string& path, const TraceSet& traces, const kernel::State* state) {
  Types with_kernel;
  Types programs;
  Types samples;
  for (const EventType* type : traces.types()) {
    const bool has_kernel = state == nullptr || state->machine_of(*type->trace) != nullptr;
    (has_kernel ? with_kernel : programs).push_back(type);
    // perf's samples name their thread, also where they are of no tracepoint.
    if (!has_kernel && !type->trace->user_space && !type->trace->thread_names.empty()) samples.push_back(type);
  }
  // Without a kernel trace, an event's own fields are all that there is to go by.
  add_field(word, samples, path);
  add_field(word, programs, path == "comm" ? "$ctx.procname" : "$ctx.v" + path);
  if (!with_kernel.empty()) {
    add_meaning(word, thread_property(path), with_kernel);
    word.without_event = word.by_type[with_kernel.front()->index];
  }
  for (const EventType* type : Stacks{traces}.sample_types())
    add_meaning(word, sampled_property(path, std::ranges::count(with_kernel, type) != 0), {type});
}

}  // namespace

bool is_thread_word(std::string_view path) { return path == "tid" || path == "pid" || path == "comm"; }

bool mentions_only_threads_or(const SyntaxNode& node, std::initializer_list<std::string_view> others) {
  if (node.kind == SyntaxNode::Kind::field)
    return is_thread_word(node.text) || std::ranges::count(others, node.text) != 0;
  return std::ranges::all_of(node.operands,
                             [others](const SyntaxNode& operand) { return mentions_only_threads_or(operand, others); });
}

Word look_up(const std::string& path, const TraceSet& traces, const kernel::State* state) {
  constexpr std::string_view application = "$app.";
  Word word;
  word.by_type.resize(traces.types().size());
  if (path == "name") {
    for (const EventType* type : traces.types()) add_meaning(word, {text(type->name)}, {type});
  } else if (path == "cpu") {
    word.meanings.push_back(Term::computed(number(0), [](const Input& input) { return operand_of(input.cpu); }));
    std::ranges::fill(word.by_type, word.without_event = 1);
  } else if (is_thread_word(path)) {
    add_thread_word(word, path, traces, state);
  } else if (path.starts_with(application)) {
    add_application_context(word, traces.types(), path.substr(application.size()));
  } else {
    add_field(word, traces.types(), path);
  }
  return word;
}

}  // namespace tracebraid::filter
