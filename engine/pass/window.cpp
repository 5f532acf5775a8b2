#include "engine/pass/window.hpp"

#include <array>
#include <bit>
#include <boost/heap/d_ary_heap.hpp>

namespace tracebraid {
namespace {

/// Takes a run from the front of `room`, with space for its fences.
std::span<std::uint64_t> take_run(std::span<std::uint64_t>& room, std::size_t count) {
  const auto run = room.subspan(WordMerge::fence, count);
  room = room.subspan(count + (2 * WordMerge::fence));
  return run;
}

std::span<std::uint64_t> fenced(std::span<std::uint64_t> run) {
  std::fill_n(run.data() - WordMerge::fence, WordMerge::fence, WordMerge::below);
  std::fill_n(run.data() + run.size(), WordMerge::fence, WordMerge::above);
  return run;
}

constexpr std::size_t records_per_line = 64 / sizeof(Record);
constexpr std::size_t prefetched_records = 256;

void prefetch_front(std::span<const Record> records) {
  for (std::size_t index = 0; index < std::min(records.size(), prefetched_records); index += records_per_line)
    __builtin_prefetch(&records[index]);
}

unsigned bits_for(std::uint64_t greatest) { return static_cast<unsigned>(std::bit_width(greatest)); }

std::size_t count_events(std::span<const Slice> slices) {
  std::size_t count = 0;
  for (const Slice& slice : slices) count += slice.records.size();
  return count;
}

}  // namespace

// Nearly every probe misses the cache. Searching several slices in step, without branches, lets the misses overlap.
void count_before(std::span<const Slice> slices, Time bound, std::vector<std::uint32_t>& counts) {
  constexpr std::size_t group_size = 16;
  counts.assign(slices.size(), 0);
  for (std::size_t first = 0; first < slices.size(); first += group_size) {
    const auto group = slices.subspan(first, std::min(group_size, slices.size() - first));
    std::uint32_t* const below = &counts[first];
    std::array<std::uint32_t, group_size> open{};
    std::ranges::transform(group, open.begin(), [](const Slice& slice) { return slice.records.size(); });
    for (std::uint32_t most = std::ranges::max(open); most != 0; most /= 2) {
      for (std::size_t index = 0; index < group.size(); ++index) {
        const std::uint32_t half = open[index] / 2;
        const std::uint32_t step = open[index] - half;
        if (step == 0) continue;
        const Slice& slice = group[index];
        below[index] += step * static_cast<std::uint32_t>(slice.key(slice.records[below[index] + half]) < bound);
        open[index] = half;
      }
    }
  }
}

void Window::collect(std::vector<Slice>& slices) const {
  slices = release->slices;
  std::vector<std::uint32_t> counts;
  if (from != earliest) {
    count_before(slices, from, counts);
    for (std::size_t index = 0; index < slices.size(); ++index)
      slices[index].records = slices[index].records.subspan(counts[index]);
  }
  if (until != latest) {
    count_before(slices, until, counts);
    for (std::size_t index = 0; index < slices.size(); ++index)
      slices[index].records = slices[index].records.first(counts[index]);
  }
  std::erase_if(slices, [](const Slice& slice) { return slice.records.empty(); });
}

void WindowMerger::merge(const Window& window, Buffer<Event>& merged) {
  window.collect(slices_);
  if (slices_.size() < 2 || !merge_in_pairs(slices_, merged)) merge_with_heap(slices_, merged);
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
    heads.push({slices[index].key(slices[index].records[0]), index, 0});

  merged.resize(count_events(slices));
  for (Event* out = merged.begin(); !heads.empty();) {
    Head head = heads.top();
    heads.pop();
    const Slice& slice = slices[head.slice];
    const Head rival = heads.empty() ? Head{Time::max(), 0, 0} : heads.top();
    while (head < rival && head.next < slice.records.size()) {
      *out++ = slice.block->event(slice.records[head.next++]);
      if (head.next < slice.records.size()) head.key = slice.key(slice.records[head.next]);
    }
    if (head.next < slice.records.size()) heads.push(head);
  }
}

// Each event becomes one word: its key, then its slice, then its place there. Words are distinct, so ties need no
// thought, and merging them has no branch to mispredict.
bool WindowMerger::merge_in_pairs(std::span<const Slice> slices, Buffer<Event>& merged) {
  TimeRange keys{latest, earliest};
  std::size_t longest = 0;
  for (const Slice& slice : slices) {
    keys = {std::min(keys.begin, slice.key(slice.records.front())),
            std::max(keys.end, slice.key(slice.records.back()))};
    longest = std::max(longest, slice.records.size());
  }
  const unsigned place_bits = bits_for(longest);
  const unsigned source_bits = place_bits + bits_for(slices.size());
  if (source_bits + bits_for(static_cast<std::uint64_t>((keys.end - keys.begin).count())) > WordMerge::bits)
    return false;

  const std::size_t count = count_events(slices);
  const std::size_t half = count + (2 * WordMerge::fence * slices.size());
  words_.clear();
  words_.resize(2 * half);
  sources_.clear();
  runs_.clear();
  auto room = words_.span();
  const std::uint64_t key_unit = std::uint64_t{1} << source_bits;
  for (const Slice& slice : slices) {
    // Short slices end before the processor would have begun to fetch ahead by itself.
    if (&slice != &slices.back()) prefetch_front((&slice)[1].records);
    std::uint64_t rest = WordMerge::least + (sources_.size() << place_bits) - (keys.begin.count() * key_unit);
    sources_.push_back(
        {slice.records.data(), slice.block->data, slice.block, slice.block->index_of(slice.records.front())});
    std::uint64_t* word = runs_.emplace_back(fenced(take_run(room, slice.records.size()))).data();
    if (slice.block->steps_back || slice.floor > slice.records.front().time()) {
      for (const Record& record : slice.records) *word++ = (slice.key(record).count() * key_unit) + rest++;
    } else {
      auto records = slice.records;
      for (; records.size() >= records_per_line; records = records.subspan(records_per_line)) {
        __builtin_prefetch(records.data() + prefetched_records);
#pragma GCC unroll 4
        for (std::size_t index = 0; index < records_per_line; ++index)
          *word++ = (records[index].time_ns * key_unit) + rest++;
      }
      for (const Record& record : records) *word++ = (record.time_ns * key_unit) + rest++;
    }
  }

  merged.clear();
  merged.resize(count);
  Event* out = merged.begin();
  const Source* const sources = sources_.data();
  const std::uint64_t source_mask = low_mask(source_bits);
  const std::uint64_t place_mask = low_mask(place_bits);
#pragma GCC unroll 4
  for (const std::uint64_t word : merge_runs(room)) {
    const Source& source = sources[(word & source_mask) >> place_bits];
    const std::size_t place = word & place_mask;
    const Record& record = source.records[place];
    (out++)->place = {record.time_ns, source.data + (record.begin_bits / 8), source.block, record.route,
                      static_cast<std::uint32_t>(source.first_index + place)};
  }
  return true;
}

WindowMerger::Run WindowMerger::merge_runs(std::span<std::uint64_t> room) {
  // Each round writes to one half of `words_` what it reads from the other.
  std::span<std::uint64_t> other_room = words_.span().first(room.size());
  // Short runs go first, so that where the count is odd, the longest is only copied.
  std::ranges::sort(runs_, {}, &Run::size);
  for (; runs_.size() > 1; std::swap(room, other_room)) {
    std::span<std::uint64_t> rest = room;
    std::size_t kept = 0;
    for (std::size_t index = 0; index < runs_.size(); index += 2) {
      const Run one = runs_[index];
      const Run other = index + 1 < runs_.size() ? runs_[index + 1] : Run{};
      const Run both = take_run(rest, one.size() + other.size());
      if (other.empty()) {
        std::ranges::copy(one, both.begin());
      } else {
        word_merge_->merge(one, other, both.data());
      }
      runs_[kept++] = fenced(both);
    }
    runs_.resize(kept);
  }
  return runs_.front();
}

}  // namespace tracebraid
