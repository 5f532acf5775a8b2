#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <tracebraid/event.hpp>
#include <vector>

#include "tools/shared/fields/appender.hpp"

namespace tracebraid::tools {

/// How to write any event of one type: the text that all of them share, and where the values go.
///
/// Names and punctuation are most of a line. Working them out once for each type, not for each event, is what makes
/// `print` fast. A value that an event lacks is left out.
class LineTemplate {
 public:
  using StringWriter = void (*)(std::string_view value, Appender& out);
  using EventWriter = std::function<void(const Event& event, Appender& out)>;
  using IntegerWriter = std::function<void(std::uint64_t value, Appender& out)>;

  explicit LineTemplate(const EventType& type) : type_{&type} {}

  [[nodiscard]] const EventType& type() const { return *type_; }

  void add_text(std::string_view text);
  void add_time();
  /// `unknown` stands for an event without a CPU, and must be short.
  void add_cpu(std::string_view unknown);
  /// These take a field's path, as `EventType::find` does.
  void add_decimal(const std::string& path);
  /// With "0x". `ten` is 'a' or 'A'.
  void add_hex(const std::string& path, char ten);
  void add_integer(const std::string& path, IntegerWriter writer);
  void add_string(const std::string& path, StringWriter writer);
  void add_other(EventWriter writer);

  void write(const Event& event, Appender& out) const;

 private:
  enum class Action : std::uint8_t { time, cpu, unsigned_decimal, signed_decimal, hex, string, other };
  using Integer = std::optional<std::uint64_t>;
  using String = std::optional<std::string_view>;

  struct Step {
    Literal before;
    Action action = Action::other;
    char ten = 'a';
    std::uint64_t mask = 0;
    BoundField<Integer> integer{};
    BoundField<String> string{};
    StringWriter write_string = nullptr;
    EventWriter write_other{};
  };

  Step& add_step(Action action);
  BoundField<Integer> bind_integer(const std::string& path);

  const EventType* type_;
  std::vector<Step> steps_;
  std::string end_text_;
  Literal end_;
  Literal unknown_cpu_;
  std::size_t room_bytes_ = 2 * Literal::stride_bytes;  ///< For all but strings and other values.
  std::deque<Field<Integer>> integers_;                 ///< The steps' fields are bound to these.
  std::deque<Field<String>> strings_;
};

/// The template of each type, made when its first event comes: a trace declares thousands that it never holds.
/// It is safe to share between threads.
class LineTemplates {
 public:
  using Maker = std::function<void(LineTemplate&)>;

  LineTemplates(const TraceSet& traces, Maker make) : make_{std::move(make)}, by_type_(traces.types().size()) {}

  void write(const Event& event, Appender& out) const {
    const LineTemplate* const made = by_type_[event.type_index()].load(std::memory_order_acquire);
    (made != nullptr ? *made : make_for(event.type())).write(event, out);
  }

 private:
  const LineTemplate& make_for(const EventType& type) const;

  Maker make_;
  mutable std::mutex mutex_;
  mutable std::deque<LineTemplate> made_;
  mutable std::vector<std::atomic<const LineTemplate*>> by_type_;
};

/// The bits of an integer that its digits in a base of 2^`digit_bits` show, so that a negative one is not all ones.
std::uint64_t shown_bits(const FieldType& type, unsigned digit_bits);

/// Whether every event of the type has the same few integers and strings in these scopes, each with a path of its own.
bool has_fixed_outline(const EventType& type, std::span<const Scope> scopes);

/// Shows a visitor a scope with a fixed outline, as `Event::visit` would, but calls `on_value` for each value.
using OnValue = std::function<void(const FieldType& type, const std::string& path)>;
void visit_outline(const EventType& type, Scope scope, FieldVisitor& visitor, const OnValue& on_value);

}  // namespace tracebraid::tools
