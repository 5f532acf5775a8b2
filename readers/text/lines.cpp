#include "readers/text/lines.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <tracebraid/text.hpp>
#include <utility>

#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

constexpr std::size_t comm_columns = 16;

/// The kernel's TRACE_FLAG_ bits for a letter of the first, second and third column of flags.
constexpr auto flag_bits = [] {
  std::array<std::array<std::uint8_t, 256>, 3> bits{};
  auto& [irqs_off, need_resched, context] = bits;
  irqs_off['d'] = 0x01;
  irqs_off['X'] = 0x02;
  irqs_off['b'] = 0x80;
  irqs_off['D'] = 0x81;
  need_resched['n'] = 0x04;
  need_resched['p'] = 0x20;
  need_resched['N'] = 0x24;
  // From Linux 6.13 on, each of these can come with a lazy request.
  need_resched['l'] = 0x02;
  need_resched['b'] = 0x06;
  need_resched['L'] = 0x22;
  need_resched['B'] = 0x26;
  context['h'] = 0x08;
  context['s'] = 0x10;
  context['H'] = 0x18;
  context['z'] = 0x40;
  context['Z'] = 0x48;
  return bits;
}();

/// PREEMPT_RT kernels with lazy preemption have a third column for that, before the context. Six columns can also be
/// the usual five and the depth of the big kernel lock, as trace-cmd and Linux 2.6.33-rt write them.
bool has_lazy_column(std::string_view flags) {
  const auto is_context = [](char letter) { return flag_bits[2][static_cast<unsigned char>(letter)] != 0; };
  return flags.size() > 5 && !is_context(flags[2]) && hex_value(flags[3]) == 16;
}

/// As `take_blanks`, eight at a time, which is faster for the padding of columns.
bool take_padding(std::string_view& text) {
  if (text.size() <= 8) return take_blanks(text);
  const auto spaces = static_cast<std::size_t>(std::countr_zero(word_at(text, 0) ^ 0x2020'2020'2020'2020)) / 8;
  text.remove_prefix(spaces);
  return (is_blank(text.front()) && take_blanks(text)) || spaces != 0;
}

bool take_flags(std::string_view& text, Stamp& stamp) {
  if (std::uint64_t number = 0; take(text, "-0x")) {
    stamp.flag_form = FlagForm::number;
    if (!take_hex(text, number)) return false;
    stamp.flags = static_cast<std::uint8_t>(number);
    return take_blanks(text);
  }
  if (text.size() <= 8) return false;
  // The top bit is set in the first byte that is a blank or a control code.
  const std::uint64_t word = word_at(text, 0);
  const std::uint64_t ends = (word - 0x2121'2121'2121'2121) & ~word & 0x8080'8080'8080'8080;
  const std::string_view flags{text.begin(), static_cast<std::size_t>(std::countr_zero(ends)) / 8};
  if (flags.size() < 4) return false;
  text.remove_prefix(flags.size());
  const auto bits = [flags](std::size_t kind, std::size_t at) {
    return flag_bits[kind][static_cast<unsigned char>(flags[at])];
  };
  const std::size_t context = has_lazy_column(flags) ? 3 : 2;
  const std::size_t migration = context == 3 ? flags.size() - 1 : 4;
  const unsigned migrate_disable = flags.size() > context + 2 ? hex_value(flags[migration]) % 16 : 0;
  stamp.flag_form = FlagForm::letters;
  stamp.flags = bits(0, 0) | bits(1, 1) | bits(2, context);
  stamp.preempt_count = static_cast<std::uint8_t>(migrate_disable << 4U | (hex_value(flags[context + 1]) % 16));
  return take_padding(text);
}

/// Takes six digits before a colon, all at once. Nearly every line ends its time that way.
bool take_microseconds(std::string_view& text, std::uint64_t& microseconds) {
  constexpr std::uint64_t zeros = 0x3030'3030'3030'3030;
  if (text.size() < 8 || text[6] != ':') return false;
  // Two more zeros in front make eight digits, which are joined into pairs, fours and one number.
  std::uint64_t digits = (word_at(text, 0) ^ zeros) << 16U;
  if ((((digits + 0x0606'0606'0606'0606) | digits) & 0xF0F0'F0F0'F0F0'F0F0) != 0) return false;
  digits = ((digits * 10) + (digits >> 8U)) & 0x00FF'00FF'00FF'00FF;
  digits = ((digits * 100) + (digits >> 16U)) & 0x0000'FFFF'0000'FFFF;
  microseconds = ((digits * 10'000) + (digits >> 32U)) & 0xFFFF'FFFF;
  text.remove_prefix(6);
  return true;
}

/// "106.793408", a count of ticks, or the latency format's "12us+".
bool take_time(std::string_view& text, Dialect dialect, Stamp& stamp) {
  static constexpr std::array<std::uint64_t, 10> digit_ns{1'000'000'000, 100'000'000, 10'000'000, 1'000'000, 100'000,
                                                          10'000,        1'000,       100,        10,        1};
  constexpr std::uint64_t most_seconds = 4'600'000'000;
  if (!take_decimal(text, stamp.time)) return false;
  stamp.counts_ticks = false;
  if (take(text, '.')) {
    const std::size_t before = text.size();
    std::uint64_t fraction = 0;
    if (stamp.time > most_seconds || !(take_microseconds(text, fraction) || take_decimal(text, fraction))) return false;
    const std::size_t digits = before - text.size();
    if (digits >= digit_ns.size() || (is_perf(dialect) && digits < 6)) return false;
    stamp.time = (stamp.time * digit_ns[0]) + (fraction * digit_ns[digits]);
    return true;
  }
  if (is_perf(dialect)) return false;
  if (!take(text, "us")) {
    stamp.counts_ticks = true;
    return stamp.time < most_seconds * digit_ns[0];
  }
  if (!text.empty() && text.front() != ':') text.remove_prefix(1);
  const bool fits = stamp.time < most_seconds * 1'000'000;
  stamp.time *= 1000;
  return fits;
}

bool take_id(std::string_view& text, std::optional<std::int32_t>& id) {
  std::uint64_t number = 0;
  if (!take_decimal(text, number) || number > std::numeric_limits<std::int32_t>::max()) return false;
  id = static_cast<std::int32_t>(number);
  return true;
}

bool take_cpu(std::string_view& text, Stream& stream) {
  std::optional<std::int32_t> cpu;
  if (!take_id(text, cpu)) return false;
  stream.cpu = *cpu;
  return true;
}

/// "-477 (  477) [003]" or "-477   3".
bool take_ftrace_ids(std::string_view& text, Origin& origin) {
  if (!take(text, '-') || !take_id(text, origin.tid) || !take_blanks(text)) return false;
  if (take(text, '(')) {
    while (take(text, ' ') || take(text, '-')) {
    }
    if (!text.starts_with(')') && !take_id(text, origin.pid)) return false;
    if (!take(text, ')')) return false;
    take_blanks(text);
  }
  if (take(text, '[')) return take_cpu(text, origin.stream) && take(text, ']');
  return take_cpu(text, origin.stream) && !text.empty() && !is_blank(text.front());
}

/// " 477", " 477/478", and either with " [003]". A thread that is exiting has -1 for its ids.
bool take_perf_ids(std::string_view& text, Origin& origin) {
  if (!take_blanks(text) || !(take(text, "-1") || take_id(text, origin.tid))) return false;
  if (take(text, '/')) {
    origin.pid = std::exchange(origin.tid, std::nullopt);
    if (!take(text, "-1") && !take_id(text, origin.tid)) return false;
  }
  std::string_view rest = text;
  if (!take_blanks(rest) || !take(rest, '[')) return true;
  text = rest;
  return (take(text, "-01") || take(text, "-1") || take_cpu(text, origin.stream)) && take(text, ']');
}

/// trace-cmd puts "instance: " before the columns of the thread's name.
void set_names(std::string_view text, std::size_t name_columns, Dialect dialect, Origin& origin) {
  const std::size_t colon = text.find(": ");
  if (dialect == Dialect::ftrace && colon != std::string_view::npos && text.size() >= colon + 2 + name_columns) {
    origin.stream.prefix = trimmed(text.substr(0, colon));
    text.remove_prefix(colon + 2);
  }
  text = trimmed(text);
  const bool is_number = text.starts_with(':') && text.find_first_not_of("-0123456789", 1) == std::string_view::npos;
  const bool is_unknown = is_perf(dialect) ? is_number : text == "<...>" || text == "<idle>";
  if (!is_unknown) origin.comm = text;
}

/// "cpu-clock:", or "10101010 cpu-clock:", and then anything.
[[gnu::noinline]] bool starts_untimed_body(std::string_view text, Dialect dialect) {
  std::uint64_t period = 0;
  if (dialect == Dialect::untimed_perf_with_periods && !(take_decimal(text, period) && take_blanks(text))) return false;
  const std::string_view name = take_word(text);
  return name.size() > 1 && is_word(name.front()) && !is_digit(name.front()) && name.ends_with(':');
}

}  // namespace

[[gnu::flatten]] bool parse_stamp(std::string_view text, Dialect dialect, Stamp& stamp) {
  const bool is_apart = take_padding(text);
  if (text.empty()) return false;
  stamp.flag_form = FlagForm::none;
  if (!has_times(dialect)) [[unlikely]] {
    stamp = {.body = text};
    return is_apart && starts_untimed_body(text, dialect);
  }
  if (!is_digit(text.front()) ? is_perf(dialect) || !take_flags(text, stamp) : !is_apart) return false;
  if (!take_time(text, dialect, stamp) || !take(text, ':') || !take_blanks(text)) return false;
  if (text.starts_with("(+")) {  // trace-cmd report --ts-diff
    text.remove_prefix(std::min(text.size() - 1, text.find(')')) + 1);
    take_blanks(text);
  }
  stamp.body = text;
  return true;
}

// A thread's name can hold anything, so its end is the first place from which all the other columns can be read.
std::optional<EventLine> parse_event_line(std::string_view line, Dialect dialect) {
  constexpr std::size_t most_name_bytes = 128;
  std::optional<EventLine> found;
  const std::string_view names = line.substr(0, most_name_bytes);
  const auto separator_from = [names, dialect](std::size_t at) {
    if (dialect == Dialect::ftrace) return names.find('-', at);
    // The last blank of each run.
    while (at + 1 < names.size() && (!is_blank(names[at]) || is_blank(names[at + 1]))) ++at;
    return at + 1 < names.size() ? at : nowhere;
  };
  for (auto at = separator_from(0); at != nowhere; at = separator_from(at + 1)) {
    std::string_view rest = line.substr(at);
    EventLine event;
    const bool has_ids = is_perf(dialect) ? take_perf_ids(rest, event.origin) : take_ftrace_ids(rest, event.origin);
    if (!has_ids || !parse_stamp(rest, dialect, event.stamp)) continue;
    event.origin.size_bytes = line.size() - rest.size();
    const bool is_latency_format = line[event.origin.size_bytes - 1] != ']';
    set_names(line.substr(0, at), is_latency_format ? comm_columns / 2 : comm_columns, dialect, event.origin);
    found = event;
    // Columns that all fit inside a name may be just that.
    if (line.size() - event.stamp.body.size() > comm_columns + 1) break;
  }
  return found;
}

bool holds_another_line(std::string_view body, Dialect dialect) {
  constexpr std::size_t time_digits = 6;
  constexpr std::size_t most_column_bytes = 80;
  for (auto colon = body.find(':', time_digits); colon != nowhere; colon = body.find(':', colon + 1)) {
    if (!std::ranges::all_of(body.substr(colon - time_digits, time_digits), is_digit)) continue;
    const auto event = parse_event_line(body.substr(colon - std::min(colon, most_column_bytes)), dialect);
    if (event && event->origin.stream.cpu) return true;
  }
  return false;
}

std::optional<BufferLine> parse_buffer_line(std::string_view line) {
  // No buffer loses as many, and a sum of greater counts could overflow.
  constexpr std::uint64_t most_lost = std::uint64_t{1} << 48U;
  const std::size_t at = line.find("CPU:");
  if (at == std::string_view::npos) return std::nullopt;
  BufferLine read{{std::nullopt, trimmed(line.substr(0, at))}};
  if (!read.stream.prefix.empty() && !read.stream.prefix.ends_with(':')) return std::nullopt;
  if (!read.stream.prefix.empty()) read.stream.prefix.remove_suffix(1);
  line.remove_prefix(at + 4);
  if (!take_cpu(line, read.stream) || !take(line, " [")) return std::nullopt;
  read.is_loss = !line.starts_with("SUBBUFFER START]");
  if (!read.is_loss) return read;
  const bool is_kernels = take(line, "LOST ");
  if (std::uint64_t count = 0; take_decimal(line, count) && take(line, ' ') && count <= most_lost) read.lost = count;
  return line == (is_kernels ? "EVENTS]" : "EVENTS DROPPED]") ? std::optional{read} : std::nullopt;
}

std::optional<std::string_view> parse_file_line(std::string_view line) {
  constexpr std::string_view middle = ": cpus=";
  const std::size_t at = line.find(middle);
  if (at == nowhere || line.find_first_not_of("0123456789", at + middle.size()) != nowhere) return std::nullopt;
  return trimmed(line.substr(0, at));
}

bool is_filler(std::string_view line, Dialect dialect) {
  const bool is_indented = take_blanks(line);
  if (line.empty() || line.starts_with('#')) return true;
  if (dialect == Dialect::ftrace) {
    constexpr std::array of_option_w{
        "Average wakeup latency:", "Maximum Latency:", "Minimum Latency:", "RT task timings:"};
    constexpr std::array of_option_debug{"PADDING:", "TIME EXTEND:", "TIME STAMP:"};
    const auto starts = [line](std::string_view start) { return line.starts_with(start); };
    return starts("=>") || starts("cpus=") || std::ranges::any_of(of_option_w, starts) ||
           std::ranges::any_of(of_option_debug, starts) || (line.starts_with("CPU ") && line.ends_with(" is empty")) ||
           parse_file_line(line);
  }
  std::uint64_t address = 0;
  // Mailers and web pages take the indent away.
  return (is_indented || line.ends_with(')')) && take_hex(line, address) && (line.empty() || is_blank(line.front()));
}

}  // namespace tracebraid::text
