#pragma once

#include <cstdint>
#include <string_view>
#include <tracebraid/types.hpp>

namespace tracebraid::ltt {

/// How a traced machine pads: an item of n bytes to the lesser of n and `most_bytes`.
struct Padding {
  unsigned most_bytes = 1;

  /// From the alignment byte of a header or of a marker's record. Throws `DecodeError` for an impossible one.
  static Padding declared(unsigned alignment, bool is_uncapped = false);
  [[nodiscard]] unsigned for_size(unsigned size_bytes) const {
    return size_bytes < most_bytes ? size_bytes : most_bytes;
  }
};

/// The sizes, in bytes, of C's types where a marker or a facility was compiled.
struct Machine {
  unsigned int_bytes = 4;
  unsigned long_bytes = 4;
  unsigned pointer_bytes = 4;
  unsigned size_t_bytes = 4;
  Padding padding;
  ByteOrder order = ByteOrder::little;

  /// An integer, padded as this machine pads it. Throws `Error` unless the size is 1, 2, 4 or 8.
  [[nodiscard]] FieldType integer(std::string name, unsigned size_bytes, bool is_signed) const;
};

/// The payload that a marker's format string, such as `pid %d state #2d%ld`, describes.
FieldType parse_marker_format(std::string_view format, const Machine& machine);

}  // namespace tracebraid::ltt
