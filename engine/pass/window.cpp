#include "engine/pass/window.hpp"

#include <array>
#include <bit>
#include <boost/heap/d_ary_heap.hpp>
#include <numeric>

namespace tracebraid {
namespace {

/// The counters of two such digits stay in the first-level cache, and tell nearly all of a window's events apart.
constexpr unsigned digit_bits = 11;
constexpr std::uint64_t digit_mask = low_mask(digit_bits);
using Counters = std::array<std::uint32_t, digit_mask + 1>;

void distribute(std::span<const std::uint64_t> words, unsigned shift, Counters& counters, std::uint64_t* out) {
  std::exclusive_scan(counters.begin(), counters.end(), counters.begin(), 0U);
  for (const std::uint64_t word : words) out[counters[word >> shift & digit_mask]++] = word;
}

/// For words that are in order but for their low bits: an insertion sort, unless that proves to be much work.
void finish_sorting(std::span<std::uint64_t> words) {
  std::size_t moves = 0;
  for (auto next = std::is_sorted_until(words.begin(), words.end()); next != words.end();
       next = std::is_sorted_until(next, words.end())) {
    const std::uint64_t word = *next;
    auto place = next;
    for (; place != words.begin() && *(place - 1) > word; --place) *place = *(place - 1);
    *place = word;
    moves += static_cast<std::size_t>(next - place);
    if (moves > 32 * words.size()) std::ranges::sort(words);
  }
}

unsigned bits_for(std::uint64_t greatest) { return static_cast<unsigned>(std::bit_width(greatest)); }

std::size_t count_events(std::span<const Slice> slices) {
  std::size_t count = 0;
  for (const Slice& slice : slices) count += slice.events.size();
  return count;
}

}  // namespace

void Window::collect(std::vector<Slice>& slices) const {
  slices.clear();
  for (Slice rest : release->slices) {
    if (from != earliest) rest.take_before(from);
    const Slice inside = until == latest ? rest : rest.take_before(until);
    if (!inside.events.empty()) slices.push_back(inside);
  }
}

void WindowMerger::merge(const Window& window, Buffer<Event>& merged) {
  constexpr std::size_t fewest_to_sort = 256;
  window.collect(slices_);
  const bool sorts = slices_.size() > 1 && count_events(slices_) >= fewest_to_sort;
  if (!sorts || !merge_with_radix_sort(slices_, merged)) merge_with_heap(slices_, merged);
}

void WindowMerger::merge_with_heap(std::span<const Slice> slices, Buffer<Event>& merged) {
  struct Head {
    Time key;
    std::uint32_t slice;
    std::uint32_t next;
    auto operator<=>(const Head&) const = default;
  };
  boost::heap::d_ary_heap<Head, boost::heap::arity<4>, boost::heap::compare<std::greater<>>> heads;
  for (std::uint32_t index = 0; index < slices.size(); ++index)
    heads.push({slices[index].key(slices[index].events[0]), index, 0});

  merged.resize(count_events(slices));
  for (Event* out = merged.begin(); !heads.empty();) {
    Head head = heads.top();
    heads.pop();
    const Slice& slice = slices[head.slice];
    const Head rival = heads.empty() ? Head{Time::max(), 0, 0} : heads.top();
    while (head < rival && head.next < slice.events.size()) {
      *out++ = slice.events[head.next++];
      if (head.next < slice.events.size()) head.key = slice.key(slice.events[head.next]);
    }
    if (head.next < slice.events.size()) heads.push(head);
  }
}

// A stable sort breaks ties by slice for free, has no branch to mispredict, and costs the same for any number of CPUs.
bool WindowMerger::merge_with_radix_sort(std::span<const Slice> slices, Buffer<Event>& merged) {
  TimeRange keys{latest, earliest};
  std::size_t longest = 0;
  for (const Slice& slice : slices) {
    keys = {std::min(keys.begin, slice.key(slice.events.front())), std::max(keys.end, slice.key(slice.events.back()))};
    longest = std::max(longest, slice.events.size());
  }
  // Each word is the time since the window began, then the slice, then the place in the slice.
  const unsigned place_bits = bits_for(longest);
  const unsigned source_bits = place_bits + bits_for(slices.size());
  const unsigned word_bits = source_bits + bits_for(static_cast<std::uint64_t>((keys.end - keys.begin).count()));
  if (word_bits > 64) return false;
  const unsigned low_shift = std::max(word_bits, source_bits + (2 * digit_bits)) - (2 * digit_bits);
  const unsigned high_shift = low_shift + digit_bits;
  if (high_shift >= 64) return false;

  const std::size_t count = count_events(slices);
  words_.resize(count);
  scratch_.resize(count);
  starts_.clear();
  Counters low{};
  Counters high{};
  std::uint64_t* word = words_.begin();
  for (const Slice slice : slices) {
    std::uint64_t source = starts_.size() << place_bits;
    starts_.push_back(slice.events.data());
    const auto pack = [&](Time key) {
      const std::uint64_t packed = static_cast<std::uint64_t>((key - keys.begin).count()) << source_bits | source++;
      ++low[packed >> low_shift & digit_mask];
      ++high[packed >> high_shift];
      *word++ = packed;
    };
    if (slice.block->steps_back || slice.floor > slice.events.front().time()) {
      for (const Event& event : slice.events) pack(slice.key(event));
    } else {
      for (const Event& event : slice.events) {
        __builtin_prefetch(&event + 32);
        pack(event.time());
      }
    }
  }
  distribute(words_.span(), low_shift, low, scratch_.data());
  distribute(scratch_.span(), high_shift, high, words_.data());
  if (low_shift > source_bits) finish_sorting(words_.span());

  merged.resize(count);
  Event* out = merged.begin();
  const Event* const* const starts = starts_.data();
  const std::uint64_t source_mask = low_mask(source_bits);
  const std::uint64_t place_mask = low_mask(place_bits);
  for (const std::uint64_t packed : words_) *out++ = starts[(packed & source_mask) >> place_bits][packed & place_mask];
  return true;
}

}  // namespace tracebraid
