#include "tools/python/frame.hpp"

#include <absl/container/flat_hash_map.h>
#include <sys/mman.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <bit>
#include <cstring>

namespace tracebraid::python {
namespace {

/// Writes 1 for each 0, and 0 for each 1.
void copy_inverted(std::span<const std::uint8_t> flags, std::byte* out) {
  std::size_t index = 0;
  for (std::uint64_t eight = 0; index + sizeof eight <= flags.size(); index += sizeof eight) {
    std::memcpy(&eight, &flags[index], sizeof eight);
    eight ^= 0x0101'0101'0101'0101;
    std::memcpy(out + index, &eight, sizeof eight);
  }
  for (; index < flags.size(); ++index) out[index] = static_cast<std::byte>(flags[index] ^ 1U);
}

class ColumnJoiner {
 public:
  explicit ColumnJoiner(WholeColumn& whole) : whole_{&whole}, known_places_(whole.schema.labels.size(), none) {}

  void add(const Column& column, std::size_t rows) {
    if (has_offsets(column.type()) || column.type() == ColumnType::label) {
      add_strings(column, rows);
    } else {
      add_numbers(column, rows);
    }
    rows_ += rows;
  }

 private:
  static constexpr std::int32_t none = -1;

  void add_numbers(const Column& column, std::size_t rows) {
    const std::size_t words = column.type() == ColumnType::int128 ? 2 * rows : rows;
    std::byte* const values = whole_->values->extend(words * sizeof(std::uint64_t));
    if (column.value_count() != 0) std::memcpy(values, column.words().data(), column.words().size_bytes());

    GrowingBuffer& is_null = *whole_->is_null;
    if (is_null.size_bytes() == 0 && column.value_count() == rows) return;
    is_null.extend(rows_ - is_null.size_bytes());
    std::byte* const flags = is_null.extend(rows);
    if (column.value_count() == 0) std::memset(flags, 1, rows);
    copy_inverted(column.present(), flags);
  }

  void add_strings(const Column& column, std::size_t rows) {
    auto* const places = reinterpret_cast<std::int32_t*>(whole_->values->extend(rows * sizeof(std::int32_t)));
    const bool has_labels = column.type() == ColumnType::label;
    if (!has_labels) known_places_.assign(column.string_count(), none);
    const auto present = column.present();
    const auto numbers = column.words();
    std::fill_n(places, rows, none);
    for (std::size_t row = 0; row < present.size(); ++row) {
      if (present[row] == 0) continue;
      const std::size_t number = numbers[row];
      std::int32_t& place = known_places_[number];
      if (place == none) place = place_of(has_labels ? whole_->schema.labels[number] : column.string(number));
      places[row] = place;
    }
  }

  std::int32_t place_of(std::string_view text) {
    if (const auto found = places_.find({text.data(), text.size()}); found != places_.end()) return found->second;
    const auto place = static_cast<std::int32_t>(whole_->strings.size());
    return places_[whole_->strings.emplace_back(text)] = place;
  }

  WholeColumn* whole_;
  std::size_t rows_ = 0;
  std::vector<std::int32_t> known_places_;  ///< By label, or by the number of a string in its batch.
  absl::flat_hash_map<absl::string_view, std::int32_t> places_;
};

/// Enough rows to be worth sharing among threads; none at the end.
std::vector<RowBatch> next_batches(Reader& reader) {
  constexpr std::size_t enough_rows = 16384;
  constexpr std::size_t most_batches = 64;
  std::vector<RowBatch> batches;
  for (std::size_t rows = 0; rows < enough_rows && batches.size() < most_batches; rows += batches.back().rows) {
    std::optional<RowBatch> batch = reader.next();
    if (!batch) break;
    batches.push_back(std::move(*batch));
  }
  return batches;
}

}  // namespace

GrowingBuffer::~GrowingBuffer() {
  if (data_ != nullptr) ::munmap(data_, capacity_bytes_);
}

std::byte* GrowingBuffer::extend(std::size_t size_bytes) {
  if (size_bytes_ + size_bytes > capacity_bytes_) {
    constexpr std::size_t least_bytes = 64 << 10;
    const std::size_t capacity = std::bit_ceil(std::max(size_bytes_ + size_bytes, least_bytes));
    void* const moved = data_ == nullptr
                            ? ::mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                            : ::mremap(data_, capacity_bytes_, capacity, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) throw std::bad_alloc{};
    data_ = static_cast<std::byte*>(moved);
    capacity_bytes_ = capacity;
    // Faults on small pages would cost more than filling them does.
    if (constexpr std::size_t huge_page_bytes = 2 << 20; capacity > huge_page_bytes)
      ::madvise(data_, capacity, MADV_HUGEPAGE);
  }
  return data_ + std::exchange(size_bytes_, size_bytes_ + size_bytes);
}

std::vector<WholeColumn> read_whole(Reader& reader) {
  std::vector<WholeColumn> columns;
  for (const ColumnSchema& column : reader.schema()) columns.push_back({column});
  std::vector<ColumnJoiner> joiners{columns.begin(), columns.end()};
  tbb::task_arena arena{reader.threads() == 0 ? tbb::task_arena::automatic : static_cast<int>(reader.threads())};
  for (auto batches = next_batches(reader); !batches.empty(); batches = next_batches(reader)) {
    // Most of this time goes into the first touch of each page, which is more than one core can keep up with.
    arena.execute([&] {
      tbb::parallel_for(std::size_t{0}, joiners.size(), [&](std::size_t index) {
        for (const RowBatch& batch : batches) joiners[index].add(batch.columns[index], batch.rows);
      });
    });
  }
  return columns;
}

}  // namespace tracebraid::python
