#include "tools/shared/request/times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ctime>
#include <map>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {
namespace {

using std::chrono::seconds;

/// Consumes a prefix of `text` in a `strptime` format.
bool take(const char*& text, const char* format, std::tm& civil) {
  std::tm parsed = civil;
  const char* const rest = ::strptime(text, format, &parsed);
  if (rest == nullptr) return false;
  text = rest;
  civil = parsed;
  return true;
}

std::tm civil_time(Time time, bool is_utc) {
  const std::time_t whole = std::chrono::floor<seconds>(time).count();
  std::tm civil{};
  (is_utc ? ::gmtime_r : ::localtime_r)(&whole, &civil);
  return civil;
}

/// Nothing for a time beyond what a trace can hold.
std::optional<Time> since_epoch(std::tm civil, std::optional<seconds> zone) {
  civil.tm_isdst = -1;
  const seconds whole = zone ? seconds{::timegm(&civil)} - *zone : seconds{std::mktime(&civil)};
  return abs(whole) < std::chrono::floor<seconds>(latest) ? std::optional<Time>{whole} : std::nullopt;
}

bool is_a_day(const std::tm& civil) {
  using namespace std::chrono;
  return year_month_day{year{civil.tm_year + 1900}, month{static_cast<unsigned>(civil.tm_mon + 1)},
                        day{static_cast<unsigned>(civil.tm_mday)}}
      .ok();
}

std::optional<Time> parse_civil(const std::string& whole, const TraceSet& traces, bool is_utc) {
  const char* text = whole.c_str();
  std::tm civil{};
  const bool has_date = take(text, "%Y-%m-%d", civil);
  if (has_date && (*text == 'T' || *text == 't')) ++text;
  std::tm clock{};
  const bool has_seconds = take(text, " %H:%M:%S", clock);
  if (!has_seconds && !take(text, " %H:%M", clock) && !has_date) return std::nullopt;

  std::optional<Time> fraction = Time{};
  if (has_seconds && (*text == '.' || *text == ',')) {
    const std::string_view digits{text + 1, std::strspn(text + 1, "0123456789")};
    fraction = parse_duration("0." + std::string{digits});
    text = digits.end();
  }
  std::optional<seconds> zone = is_utc ? std::optional{seconds{}} : std::nullopt;
  if (std::tm offset{}; take(text, " %z", offset) || take(text, " UTC", offset)) zone = seconds{offset.tm_gmtoff};
  if (*text != '\0' || !fraction || (has_date && !is_a_day(civil))) return std::nullopt;

  if (!has_date) civil = civil_time(traces.begin_time() + zone.value_or(seconds{}), zone.has_value());
  civil.tm_hour = clock.tm_hour;
  civil.tm_min = clock.tm_min;
  civil.tm_sec = clock.tm_sec;
  const auto time = since_epoch(civil, zone);
  if (!time) return std::nullopt;
  // In a trace that runs past midnight, an early hour is the next day's.
  ++civil.tm_mday;
  const Time next_day = since_epoch(civil, zone).value_or(*time);
  const bool is_next_day = !has_date && next_day - traces.end_time() < traces.begin_time() - *time &&
                           *time + *fraction < traces.begin_time();
  return (is_next_day ? next_day : *time) + *fraction;
}

/// As pasted from the output of print, or from a document.
std::string plain_form(std::string_view text) {
  std::string plain{text};
  boost::replace_all(plain, "\u2212", "-");
  boost::replace_all(plain, "\u00a0", " ");
  return std::string{trimmed(plain, " \t\r\n[]")};
}

}  // namespace

bool is_civil_time(std::string_view text) { return !text.empty() && !parse_duration(plain_form(text)); }

bool count_from_same_point(std::string_view one, std::string_view other) {
  const auto sign = [](std::string_view text) {
    return plain_form(text).substr(0, plain_form(text).find_first_not_of("+-"));
  };
  return !is_civil_time(one) && !is_civil_time(other) && sign(one) == sign(other);
}

std::string local_zone() {
  const char* const chosen = std::getenv("TZ");
  if (chosen == nullptr) return ":" + resolved("/etc/localtime").string();
  return *chosen == '\0' ? "UTC" : chosen;
}

Time parse_time(std::string_view text, const TraceSet& traces, bool is_utc) {
  std::string plain = plain_form(text);
  if (std::ranges::any_of(traces.traces(), [](const Trace& trace) { return trace.clock.counts_ticks; })) {
    if (plain.empty() ||
        plain.find_first_not_of("0123456789", plain.find_first_of("+-") == 0 ? 1 : 0) != std::string::npos) {
      throw UsageError{
          fmt::format("\"{}\": the trace's clock counts ticks of unknown length; give a whole number of ticks, or "
                      "their rate with --clock-frequency HZ",
                      text)};
    }
    plain += "ns";
  }
  if (const auto duration = parse_duration(plain)) {
    if (!plain.starts_with('+') && !plain.starts_with('-')) return *duration;
    return std::clamp((plain.starts_with('+') ? traces.begin_time() : traces.end_time()) + *duration, earliest, latest);
  }
  if (const auto time = parse_civil(plain, traces, is_utc)) return *time;
  const bool is_digits = !plain.empty() && plain.find_first_not_of("0123456789") == std::string::npos;
  throw UsageError{
      fmt::format("\"{}\" is not a time. {}Write seconds on the trace's clock with up to nine decimals (81.2045), an "
                  "offset from the start or the end (+1.5s, -200ms), a time of day (14:03:07.5) or ISO 8601 "
                  "(2024-03-01T14:03:07Z)",
                  text, is_digits ? "If it is in nanoseconds, end it with ns. " : "")};
}

std::uint64_t parse_frequency(std::string_view text) {
  const std::map<std::string, double> units{{"", 1}, {"hz", 1}, {"khz", 1e3}, {"mhz", 1e6}, {"ghz", 1e9}};
  const std::string_view given = trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(given.begin(), given.end(), number);
  std::string unit{trimmed({end, given.end()})};
  for (char& letter : unit) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const double hertz = error == std::errc{} && units.contains(unit) ? number * units.at(unit) : 0;
  // 2.4 alone is a rate that has lost its unit.
  if (hertz >= 1 && hertz < 1e15 && (hertz >= 1e3 || hertz == std::floor(hertz)))
    return static_cast<std::uint64_t>(std::llround(hertz));
  throw UsageError{fmt::format("--clock-frequency: \"{}\" is not a rate such as 2400000000 or 2.4GHz", text)};
}

}  // namespace tracebraid::tools
