#include "tools/print/thread_speller.hpp"

#include <fmt/core.h>

#include <tracebraid/json.hpp>
#include <tracebraid/kernel/state.hpp>
#include <tracebraid/text.hpp>

#include "tools/shared/fields/text_fields.hpp"

namespace tracebraid::tools {
namespace {

std::string as_json(const std::optional<ThreadIdentity>& thread) {
  std::string text = R"(,"thread":)";
  JsonWriter json{text};
  if (!thread) {
    json.null();
  } else {
    json.begin_object().member("tid", thread->tid).member("pid", thread->pid).member("comm", thread->comm).end_object();
  }
  return text;
}

std::string as_csv(const std::optional<ThreadIdentity>& thread) {
  if (!thread) return ",,,";
  std::string text = fmt::format(",{},{},", thread->tid, thread->pid ? std::to_string(*thread->pid) : "");
  append_csv_text(text, thread->comm.value_or(""));
  return text;
}

std::string as_text(const std::optional<ThreadIdentity>& thread) {
  if (!thread) return ", thread = <unknown>";
  std::string text;
  Appender out{text};
  out += fmt::format(", thread = {{ tid = {}", thread->tid);
  if (thread->pid) out += fmt::format(", pid = {}", *thread->pid);
  if (thread->comm) {
    out += ", comm = ";
    write_quoted(*thread->comm, out);
  }
  out += " }";
  return out.take();
}

}  // namespace

ThreadSpeller::ThreadSpeller(const Setup& setup, const std::string& format)
    : current_{setup}, spell_{format == "text" ? as_text : (format == "csv" ? as_csv : as_json)} {}

void ThreadSpeller::spell(const Event& event, std::string& texts) {
  const kernel::State& state = current_.state();
  if (const kernel::Thread* const thread = state.thread_of(event)) {
    Spelt& spelt = recent_[thread->index % recent_.size()];
    if (spelt.thread != thread || spelt.identity_changes != state.identity_changes())
      spelt = {thread, state.identity_changes(), spell_(current_.of(event))};
    texts += spelt.text;
  } else {
    texts += spell_(current_.of(event));
  }
  texts += '\0';
}

}  // namespace tracebraid::tools
