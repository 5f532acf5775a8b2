#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "hooks/kernel/events/names.hpp"

namespace tracebraid::kernel {

struct Descriptor {
  std::string path{};  ///< It lasts only while the descriptor is open, unless a fact has named it.
  bool is_bound = false;
  bool closes_on_exec = false;
  Time since{};                ///< A loss after this may have hidden a `close`, so it is then unknown.
  const Name* name = nullptr;  ///< Of `path`, once a fact has needed that.
};

/// A process's descriptors. They lie in pages, which a copy shares until one side writes: so a fork, or a checkpoint,
/// costs little however many files are open.
class FileTable {
 public:
  /// Null unless it is bound.
  [[nodiscard]] const Descriptor* find(std::int64_t number) const;
  /// The place of a number, which must not be negative, to write to.
  Descriptor& at(std::int64_t number);
  void close(std::int64_t number) {
    if (find(number) != nullptr) at(number).is_bound = false;
  }
  /// Unbinds a range, or only marks it to be closed on exec.
  void close_range(std::uint64_t first, std::uint64_t last, bool only_on_exec);
  void close_on_exec();
  /// For a pass that has other names.
  void forget_names();

  /// The bound ones, in rising order.
  [[nodiscard]] std::vector<std::int64_t> numbers() const;

 private:
  static constexpr std::size_t page_size = 16;
  using Page = std::array<Descriptor, page_size>;
  struct NumberedPage {
    std::uint64_t number;
    std::shared_ptr<Page> page;
  };

  /// Where a page is, or belongs.
  [[nodiscard]] std::size_t place_of(std::uint64_t page_number) const;
  static Page& writable(NumberedPage& entry);
  void drop_empty_pages();

  std::vector<NumberedPage> pages_;  ///< In rising order.
};

}  // namespace tracebraid::kernel
