#pragma once

#include <tracebraid/event.hpp>

#pragma GCC visibility push(default)

namespace tracebraid {

namespace detail {

/// The events of one block. What a callback does not use of them is never computed.
struct BlockEvents {
  const BlockView* block = nullptr;
  const Record* records = nullptr;

  [[nodiscard]] std::uint32_t route(std::size_t index) const { return records[index].route; }
  Event operator[](std::size_t index) const {
    return {Place::of(*block, records[index], static_cast<std::uint32_t>(index))};
  }
};

}  // namespace detail

/// Consecutive events of one block, and so of one tracefile and CPU. It is never empty.
class Batch {
 public:
  Batch(detail::BlockEvents events, std::size_t begin, std::size_t end)
      : events_{events}, begin_{begin}, size_{end - begin} {}

  [[nodiscard]] std::size_t size() const { return size_; }
  Event operator[](std::size_t index) const { return events_[begin_ + index]; }

 private:
  detail::BlockEvents events_;
  std::size_t begin_;
  std::size_t size_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
