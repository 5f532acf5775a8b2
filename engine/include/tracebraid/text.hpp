#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/time.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// "12.000000345": exact seconds.
std::string format_seconds(Time time);
/// "75.8 ms".
std::string format_duration(Time duration);
/// "4.00 MiB".
std::string format_bytes(double bytes);
/// "113,568".
std::string format_count(std::uint64_t count);

/// Reads "1.5", "1.5s" or "-200 ms" exactly. The units are ns, us, ms, s, min and h; a bare number is seconds.
std::optional<Time> parse_duration(std::string_view text);

/// Replaces what could command a terminal, and bytes that are not UTF-8, with `\xHH`.
std::string printable(std::string_view text);
/// Replaces each byte that is not UTF-8 with U+FFFD, as JSON does.
std::string valid_utf8(std::string_view text);
/// Appends a JSON string, in which bytes that are not UTF-8 become U+FFFD and control codes are escaped.
void append_json_string(std::string& out, std::string_view text);
/// Appends one CSV cell of text. What a spreadsheet would take for a formula gets an apostrophe in front.
void append_csv_text(std::string& out, std::string_view text);

/// Without the blanks at both ends.
std::string_view trimmed(std::string_view text, std::string_view blanks = " \t\r\n");
/// The parts between any of the `separators`, empty ones too.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// Whether `text` matches a shell pattern.
bool matches_glob(std::string_view glob, const std::string& text);
/// "; did you mean a or b?" for the candidates nearest to a misspelt word, or nothing if none is near.
std::string suggestion(std::string_view word, std::vector<std::string> candidates);

}  // namespace tracebraid

#pragma GCC visibility pop
