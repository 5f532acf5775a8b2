#include "tools/watch/display.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>
#include <sstream>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {
namespace {

/// A JSON string holds no bare line end, so each of those is only layout.
void write_json_line(const Results& results) {
  std::ostringstream json;
  write_json(json, results);
  std::string line;
  for (const std::string& part : split(json.view(), "\n")) line += trimmed(part, " ");
  std::cout << line << '\n';
}

}  // namespace

Display::Display(const std::string& format)
    : is_json_{format == "jsonl"}, is_screen_{format == "text" && ::isatty(STDOUT_FILENO) != 0} {}

void Display::show(Results results, TimeRange range, const std::string& alarm, Remarks& remarks) {
  const std::string time = format_seconds(range.begin);
  if (!alarm.empty()) results.findings.insert(results.findings.begin(), alarm);
  if (is_json_) {
    write_json_line(results);
  } else if (is_screen_) {
    constexpr std::size_t most_alarms = 3;
    if (!alarm.empty()) {
      alarms_.push_back(fmt::format("{} s: {}", time, printable(alarm)));
      results.findings.erase(results.findings.begin());
    }
    if (alarms_.size() > most_alarms) alarms_.pop_front();
    const std::string length = format_duration(range.end - range.begin + Time{1});
    draw_screen(std::move(results), fmt::format("The {} from {} s. Ctrl-C ends it, with the totals.", length, time));
    has_drawn_ = true;
  } else {
    for (const std::string& note : results.notes) remarks.say_once(note);
    const Summary& summary = results.summary;
    std::cout << fmt::format("{}  {:>9} events", time, format_count(summary.events))
              << (summary.lost_events != 0 ? ", " + format_count(summary.lost_events) + " lost" : "")
              << (results.findings.empty() ? "" : "  " + printable(results.findings.front())) << '\n';
  }
  flush(std::cout, "standard output");
}

void Display::draw_screen(Results results, const std::string& heading) const {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) size = {24, 80, 0, 0};
  std::ostringstream text;
  text << heading << '\n';
  for (const std::string& alarm : alarms_) text << alarm << '\n';
  const TextStyle style = shorten(results);
  write_text(text, results, style);
  // Each line is written over the last drawing's, so that nothing flickers.
  std::string screen = "\033[H";
  std::size_t rows = 0;
  for (const std::string& line : split(text.view(), "\n")) {
    // A sentence wraps. The rows of a table, which are indented, are cut by the terminal.
    const bool is_row = line.starts_with(' ');
    rows += is_row ? 1 : (line.size() / size.ws_col) + 1;
    if (rows >= size.ws_row) break;
    screen += is_row ? "\033[?7l" + line + "\033[K\033[?7h\n" : line + "\033[K\n";
  }
  std::cout << screen << "\033[J";
}

void Display::finish() {
  if (!has_drawn_) return;
  std::cout << "\033[H\033[J";
  for (const std::string& alarm : alarms_) std::cout << alarm << '\n';
  flush(std::cout, "standard output");
}

}  // namespace tracebraid::tools
