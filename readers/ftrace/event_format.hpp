#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tracebraid/types.hpp>
#include <vector>

namespace tracebraid::ftrace {

/// What the kernel's `format` text says about one event.
struct EventFormat {
  struct Field {
    std::string declaration;  ///< In C, such as `char comm[16]`.
    std::string name;
    std::uint64_t offset_bytes = 0;
    std::uint64_t size_bytes = 0;
    bool is_signed = false;
  };

  std::string system;
  std::string name;
  std::uint64_t id = 0;
  std::vector<Field> fields;  ///< By offset.

  /// Also reads the text that describes a page's header. Throws `Error`.
  static EventFormat parse(std::string_view text);

  /// Null if there is no such field.
  [[nodiscard]] const Field* find(std::string_view field_name) const;
  /// Its common fields become the context, and the others the payload. The type is not yet named.
  [[nodiscard]] EventType to_type(ByteOrder order, unsigned long_bytes) const;
};

}  // namespace tracebraid::ftrace
