#include "hooks/kernel/state/file_table.hpp"

#include <algorithm>

namespace tracebraid::kernel {

std::size_t FileTable::place_of(std::uint64_t page_number) const {
  // Descriptors are dense, so a page's number is nearly always its place.
  if (page_number < pages_.size() && pages_[page_number].number == page_number) return page_number;
  return static_cast<std::size_t>(std::ranges::lower_bound(pages_, page_number, {}, &NumberedPage::number) -
                                  pages_.begin());
}

const Descriptor* FileTable::find(std::int64_t number) const {
  const auto page_number = static_cast<std::uint64_t>(number) / page_size;
  const std::size_t place = place_of(page_number);
  if (place == pages_.size() || pages_[place].number != page_number) return nullptr;
  const Descriptor& descriptor = (*pages_[place].page)[static_cast<std::uint64_t>(number) % page_size];
  return descriptor.is_bound ? &descriptor : nullptr;
}

FileTable::Page& FileTable::writable(NumberedPage& entry) {
  if (entry.page.use_count() > 1) entry.page = std::make_shared<Page>(*entry.page);
  return *entry.page;
}

Descriptor& FileTable::at(std::int64_t number) {
  const auto page_number = static_cast<std::uint64_t>(number) / page_size;
  auto entry = pages_.begin() + static_cast<std::ptrdiff_t>(place_of(page_number));
  if (entry == pages_.end() || entry->number != page_number)
    entry = pages_.insert(entry, {page_number, std::make_shared<Page>()});
  return writable(*entry)[static_cast<std::uint64_t>(number) % page_size];
}

void FileTable::close_range(std::uint64_t first, std::uint64_t last, bool only_on_exec) {
  for (NumberedPage& entry : std::span{pages_}.subspan(place_of(first / page_size))) {
    if (entry.number > last / page_size) break;
    for (std::size_t place = 0; place < page_size; ++place) {
      const std::uint64_t number = (entry.number * page_size) + place;
      if (number < first || number > last || !(*entry.page)[place].is_bound) continue;
      Descriptor& descriptor = writable(entry)[place];
      descriptor.closes_on_exec = true;
      descriptor.is_bound = only_on_exec;
    }
  }
  drop_empty_pages();
}

void FileTable::close_on_exec() {
  for (NumberedPage& entry : pages_) {
    for (std::size_t place = 0; place < page_size; ++place) {
      const Descriptor& descriptor = (*entry.page)[place];
      if (descriptor.is_bound && descriptor.closes_on_exec) writable(entry)[place].is_bound = false;
    }
  }
  drop_empty_pages();
}

void FileTable::forget_names() {
  for (NumberedPage& entry : pages_) {
    if (std::ranges::none_of(*entry.page, &Descriptor::name)) continue;
    for (Descriptor& descriptor : writable(entry)) descriptor.name = nullptr;
  }
}

void FileTable::drop_empty_pages() {
  std::erase_if(pages_,
                [](const NumberedPage& entry) { return std::ranges::none_of(*entry.page, &Descriptor::is_bound); });
}

std::vector<std::int64_t> FileTable::numbers() const {
  std::vector<std::int64_t> bound;
  for (const auto& [number, page] : pages_) {
    for (std::size_t place = 0; place < page_size; ++place) {
      if ((*page)[place].is_bound) bound.push_back(static_cast<std::int64_t>((number * page_size) + place));
    }
  }
  return bound;
}

}  // namespace tracebraid::kernel
