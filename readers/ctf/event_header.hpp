#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "readers/packed/packed_events.hpp"

namespace tracebraid::ctf {

/// One integer of an event header.
struct HeaderField {
  std::uint32_t alignment_bits;
  const FieldType* type;
};

/// An event header as plain lists of integers, which are read far faster than its type is walked.
///
/// LTTng's starts with an id. Below some value that is the event's, and a few bits of the clock follow. One other value
/// says that the true id and the whole clock follow.
struct HeaderForms {
  /// Both lists are empty if the header is not of that kind, nor just a row of integers.
  static HeaderForms of(const FieldType& header);

  /// Nothing unless it is packed to bytes. The long form is left out if `greatest_id` does not need it.
  [[nodiscard]] std::optional<packed::Header> as_packed(std::uint64_t greatest_id) const;

  std::vector<HeaderField> short_form;
  std::uint64_t first_escape = ~std::uint64_t{0};  ///< The least first integer that the short form is not for.
  std::vector<HeaderField> long_form;              ///< Where the first integer is `first_escape`. It starts with that.
};

}  // namespace tracebraid::ctf
