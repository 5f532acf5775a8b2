#pragma once

#include <compare>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <tracebraid/event.hpp>

#pragma GCC visibility push(default)

namespace tracebraid {

/// A place in the merged stream: just before an event, or the end. Good for any cursor on the same traces.
struct Position {
  Time time = latest;  ///< The event's time, or its tracefile's greatest so far if time stepped back.
  std::uint32_t tracefile = 0;
  std::uint64_t block = 0;
  std::uint64_t index = 0;

  auto operator<=>(const Position&) const = default;
};

enum class From : std::uint8_t { start, current, end };

/// Pulls events in the order in which a pass delivers them. It serves one thread at a time.
/// It is also a range: `for (const Event& event : cursor)` reads on from where it stands.
class Cursor {
 public:
  explicit Cursor(TraceSet traces);
  /// Over one tracefile of `traces`.
  Cursor(TraceSet traces, const Tracefile& tracefile);
  Cursor(Cursor&& other) noexcept;
  Cursor& operator=(Cursor&& other) noexcept;
  ~Cursor();

  /// The next event, or null at the end. It lasts until the cursor moves.
  const Event* next();

  /// To the first event at or after that time.
  void seek(Time time);
  void seek(const Position& position);
  /// To the first event at or after a time counted from the first event, the next one, or the last.
  void seek(Time offset, From from);
  /// Moves by a number of events, in either direction, and returns how far it got.
  std::int64_t advance(std::int64_t events, From from = From::current);
  [[nodiscard]] Position position() const;

  /// The damaged blocks that the cursor has stepped over. `Tracefile::losses` has what the tracer dropped.
  [[nodiscard]] std::span<const Gap> damage() const;

  class Iterator {
   public:
    using value_type = Event;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(Cursor& cursor) : cursor_{&cursor}, event_{cursor.next()} {}

    const Event& operator*() const { return *event_; }
    Iterator& operator++() {
      event_ = cursor_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return event_ == nullptr; }

   private:
    Cursor* cursor_ = nullptr;
    const Event* event_ = nullptr;
  };
  Iterator begin() { return Iterator{*this}; }
  static std::default_sentinel_t end() { return {}; }

 private:
  class Merge;
  std::unique_ptr<Merge> merge_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
