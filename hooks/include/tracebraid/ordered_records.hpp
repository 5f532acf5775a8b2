#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <tracebraid/hook.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// For a mergeable hook that pairs events, of which the second may reach another worker: each instance adds small
/// records, and the first instance gets them all in the order of the stream. Copies add to the same records.
template <class Record>
class OrderedRecords {
 public:
  /// `consume` runs beside the first instance's callbacks, so it must share nothing with them. `finish` may read both.
  OrderedRecords(Setup& setup, std::invocable<const Record&> auto consume)
      : chunk_{&setup.ordered_output<Chunk>([consume = std::move(consume)](const Chunk& chunk) {
          for (const Record& record : chunk.records) consume(record);
        })} {}

  void add(const Record& record) const { chunk_->records.push_back(record); }

  /// A copy of a text, for the record that is added next. It lasts until that is consumed.
  [[nodiscard]] std::string_view copy_of(std::string_view text) const {
    constexpr std::size_t usual_bytes = 1U << 14;
    if (text.empty()) return {};
    std::deque<std::string>& texts = chunk_->texts;
    if (texts.empty() || texts.back().capacity() - texts.back().size() < text.size())
      texts.emplace_back().reserve(std::max(usual_bytes, text.size()));
    const std::size_t place = texts.back().size();
    return std::string_view{texts.back().append(text)}.substr(place);
  }

 private:
  struct Chunk {
    std::vector<Record> records;
    std::deque<std::string> texts;  ///< None grows past its first capacity, so views of them stay valid.

    [[nodiscard]] bool empty() const { return records.empty(); }
    void clear() {
      records.clear();
      texts.clear();
    }
  };

  Chunk* chunk_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
