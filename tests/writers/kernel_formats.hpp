#pragma once

#include "tests/writers/writer.hpp"

namespace writers {

/// What ftrace and perf share: the kernel's format texts and event records.
///
/// The recipe's property `vendor_field` adds a field to the common header. `command_lines`, `printk_formats` and
/// `ftrace_format` give the text of those sections.
class KernelFormats {
 public:
  explicit KernelFormats(const Recipe& recipe) : recipe_{recipe} {}

  static constexpr std::size_t first_id = 100;

  [[nodiscard]] Bytes preamble(std::string_view version) const;
  /// Headers, ftrace's events, other events, symbols, printk formats and command lines.
  [[nodiscard]] std::vector<std::string> sections() const;
  [[nodiscard]] std::string record(const Sample& sample) const;
  [[nodiscard]] std::string property(const std::string& name) const {
    return recipe_.properties.contains(name) ? recipe_.properties.at(name) : "";
  }

 private:
  [[nodiscard]] Bytes bytes() const { return {recipe_.is_big_endian}; }
  [[nodiscard]] std::size_t common_bytes() const { return property("vendor_field").empty() ? 8 : 12; }
  [[nodiscard]] std::string format_of(std::size_t type) const;

  Recipe recipe_;
};

}  // namespace writers
