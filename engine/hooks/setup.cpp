#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "engine/hooks/hook_group.hpp"

namespace tracebraid {
namespace {

[[noreturn]] void refuse(const detail::HookContext& context, std::string_view option, const std::string& value,
                         std::string_view wanted) {
  throw UsageError{fmt::format("option {}.{}: \"{}\" is not {}", context.name(), option, value, wanted)};
}

template <class T>
bool parse_number(const std::string& text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

}  // namespace

Hook::~Hook() = default;

void Subscription::add(detail::Callback callback) const {
  // A scan runs even if its hook needs all of its events merged.
  if (types_.empty() && !only_picked_) return;
  context_->requests().subscriptions.push_back(
      {&context_->instance(), priority_, unfiltered_, only_picked_, types_, std::move(callback)});
}

const TraceSet& Setup::traces() const { return *context_->inputs().traces; }

const Pass& Setup::pass() const { return *context_->inputs().pass; }

const std::string& Setup::hook_name() const { return context_->name(); }

TimeRange Setup::range() const { return range_of(pass()); }

Subscription Setup::subscribe(std::string_view glob) {
  auto types = traces().types_matching(glob);
  if (types.empty() && glob != "*" && !traces().traces().empty()) {
    check_names([&] {
      std::vector<std::string> names;
      for (const EventType* type : traces().types()) names.push_back(type->name);
      throw Error{fmt::format("the trace declares no event \"{}\"{}", glob, suggestion(glob, names))};
    });
  }
  return subscribe(std::move(types));
}

Subscription Setup::subscribe(std::vector<const EventType*> types) { return {*context_, std::move(types)}; }

void Setup::check_names(const std::function<void()>& check) const {
  try {
    check();
  } catch (const Error& error) {
    if (!traces().is_live()) throw;
    context_->requests().notes.push_back(fmt::format("So far, {}", error.what()));
  }
}

const LiveInterval* Setup::live_interval() const {
  const LiveStep* const step = context_->inputs().live;
  return step != nullptr ? &step->interval : nullptr;
}

std::shared_ptr<const void> Setup::exchange_handover(const std::type_info& type,
                                                     std::function<std::shared_ptr<const void>()> give) {
  const LiveStep* const step = context_->inputs().live;
  if (step == nullptr) return nullptr;
  context_->requests().givers.push_back({&context_->instance(), type, std::move(give)});
  // New event types may move a hook between the ordered ones and the workers.
  for (const bool is_ordered : {context_->is_ordered(), !context_->is_ordered()}) {
    const auto found = step->received->by_hook.find({context_->name(), type, is_ordered});
    if (found != step->received->by_hook.end()) return found->second;
  }
  return nullptr;
}

void Setup::on_gap(std::function<void(const Gap&)> function) {
  context_->requests().gap_listeners.push_back({&context_->instance(), std::move(function)});
}

std::string Setup::text_option(std::string_view name, const std::string& fallback, std::string_view help) const {
  const auto& given = pass().options;
  const auto found = given.find(fmt::format("{}.{}", context_->name(), name));
  std::string value = found == given.end() ? fallback : found->second;
  context_->requests().options.push_back({context_->name(), {std::string{name}, fallback, std::string{help}}, value});
  return value;
}

std::int64_t Setup::integer_option(std::string_view name, std::int64_t fallback, std::string_view help,
                                   std::int64_t least, std::int64_t most) const {
  const std::string text = text_option(name, std::to_string(fallback), help);
  std::int64_t value = 0;
  if (!parse_number(text, value) || value < least || value > most) {
    refuse(*context_, name, text, fmt::format("a whole number from {} to {}", least, most));
  }
  return value;
}

bool Setup::typed_option(std::string_view name, bool fallback, std::string_view help) const {
  const std::string text = text_option(name, fallback ? "true" : "false", help);
  if (text == "true" || text == "yes" || text == "on" || text == "1") return true;
  if (text == "false" || text == "no" || text == "off" || text == "0") return false;
  refuse(*context_, name, text, "true or false");
}

double Setup::typed_option(std::string_view name, double fallback, std::string_view help) const {
  const std::string text = text_option(name, fmt::format("{}", fallback), help);
  double value = 0;
  if (!parse_number(text, value)) refuse(*context_, name, text, "a number");
  return value;
}

Time Setup::typed_option(std::string_view name, Time fallback, std::string_view help) const {
  const std::string text = text_option(name, fmt::format("{}ns", fallback.count()), help);
  const auto value = parse_duration(text);
  if (!value) refuse(*context_, name, text, "a duration such as 1.5ms");
  return *value;
}

Subscription Setup::subscribe(std::string_view glob, Priority priority) {
  return subscribe(subscribe(glob).types_, priority);
}

Subscription Setup::subscribe(std::vector<const EventType*> types, Priority priority) {
  Subscription subscription = subscribe(std::move(types));
  subscription.priority_ = priority;
  return subscription;
}

Hook& Setup::find_or_make(const std::type_info& type, std::unique_ptr<Hook> (*make)(OrderedSetup&)) const {
  return context_->require(type, make);
}

void Setup::add_member(void* member, void (*add)(void* into, const void* from)) {
  context_->instance().members.push_back({member, add});
}

std::shared_ptr<void>& Setup::shared_object(const std::type_info& type) const {
  return context_->inputs().shared_objects[type];
}

void Setup::keep_alive(std::shared_ptr<void> object) { context_->instance().kept.push_back(std::move(object)); }

void Setup::add_output(std::unique_ptr<detail::Output> output, std::function<void()> flush) {
  HookGroup::Instance& instance = context_->instance();
  instance.needs_merged_stream = true;
  instance.has_side_effects = true;
  context_->requests().outputs.push_back({&instance, std::move(output), std::move(flush)});
}

void Setup::filter(const std::function<Verdict(const EventType&)>& judge) {
  HookGroup::Instance& instance = context_->instance();
  instance.has_side_effects = true;
  std::vector<Verdict> verdicts;
  for (const EventType* type : traces().types()) {
    Verdict& verdict = verdicts.emplace_back(judge(*type));
    // An ordered hook is promised that no two of its functions run at once.
    verdict.needs_order = verdict.test && (verdict.needs_order || !instance.is_mergeable);
  }
  context_->requests().filters.push_back({&instance, std::move(verdicts)});
}

bool StateHook::serves_ordered_hooks(const Setup& setup) { return setup.context().is_ordered(); }

bool StateHook::uses_stream(const Setup& setup, std::string_view hook) {
  const auto is_its_own = [hook](const auto& request) { return request.owner->name == hook; };
  const HookGroup::Requests& requests = setup.context().requests();
  return std::ranges::any_of(requests.subscriptions, is_its_own) ||
         std::ranges::any_of(requests.gap_listeners, is_its_own) || std::ranges::any_of(requests.outputs, is_its_own);
}

std::function<void()> OrderedSetup::stopper() {
  auto& stop = context().requests().stop;
  if (!stop) stop = std::make_shared<bool>(false);
  context().instance().may_stop = true;
  return [stop] { *stop = true; };
}

}  // namespace tracebraid
