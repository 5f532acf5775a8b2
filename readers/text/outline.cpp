#include "readers/text/outline.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <tracebraid/text.hpp>
#include <utility>

#include "engine/support/limits.hpp"
#include "readers/common/folder.hpp"
#include "readers/text/body.hpp"
#include "readers/text/frames.hpp"
#include "readers/text/other_layouts.hpp"
#include "readers/text/reader.hpp"
#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// "250/1000": how many events the kernel kept, and how many it wrote.
void read_counts(std::string_view text, Outline& outline) {
  std::uint64_t kept = 0;
  std::uint64_t written = 0;
  if (take_decimal(text, kept) && take(text, '/') && take_decimal(text, written))
    outline.overwritten = outline.overwritten.value_or(0) + written - std::min(kept, written);
}

/// Reads "# tracer: nop", perf's "# hostname : demo" and the like.
void read_comment(std::string_view line, Outline& outline) {
  static const std::map<std::string_view, std::string> properties{
      {"tracer", "tracer"}, {"hostname", "hostname"}, {"os release", "kernel_release"}, {"arch", "architecture"}};
  const std::size_t colon = line.find(':');
  if (colon == nowhere) return;
  const std::string_view key = trimmed(line.substr(1, colon - 1));
  std::string_view value = trimmed(line.substr(colon + 1));
  if (const auto property = properties.find(key); property != properties.end())
    outline.environment[property->second] = value;
  // Perfetto's traceconv writes these counts above every trace.
  if (key == "entries-in-buffer/entries-written" && !value.starts_with("30624/30624 ")) read_counts(value, outline);
  // "1800 us, #4/4, CPU#0"
  if (key == "latency") read_counts(value.substr(value.find('#') + 1), outline);
}

/// " 0)   1.234 us    |  vfs_write();", perhaps with a time and a thread in front.
bool is_graph_line(std::string_view line) {
  const std::size_t bar = line.rfind("|  ");
  const std::size_t bracket = line.find(") ");
  return bar != nowhere && bracket < bar && bracket > 0 && is_digit(line[bracket - 1]) &&
         (line.ends_with("() {") || line.ends_with("();"));
}

struct LineForm {
  Dialect dialect;
  bool counts_ticks;

  bool operator==(const LineForm&) const = default;
};

/// Nothing if the line is no event.
std::optional<LineForm> form_of(std::string_view line) {
  for (const Dialect dialect : {Dialect::perf, Dialect::ftrace}) {
    const auto event = parse_event_line(line, dialect);
    std::string scratch;
    if (!event) continue;
    if (dialect == Dialect::perf && split_body(event->stamp.body, dialect, scratch).kind == Body::Kind::unnamed)
      continue;
    return LineForm{dialect, event->stamp.counts_ticks};
  }
  return std::nullopt;
}

/// Whether a frame follows one of the first events.
bool has_perf_chain(std::string_view lines, Dialect dialect) {
  constexpr int most_lines = 1000;
  for (int count = 0; count < most_lines && !lines.empty(); ++count) {
    const std::string_view line = take_line(lines);
    if (parse_perf_frame(line) && !parse_event_line(line, dialect)) return true;
  }
  return false;
}

/// `lines` start with an event. That one may be damaged, so the next two outvote it if they agree.
void judge_form(std::string_view lines, Outline& outline) {
  std::vector<LineForm> forms;
  for (std::string_view rest = lines; forms.size() < 3 && !rest.empty();) {
    if (const auto form = form_of(outline.take_line(rest))) forms.push_back(*form);
  }
  const LineForm form = forms.size() == 3 && forms[1] == forms[2] ? forms[1] : forms[0];
  outline.dialect = form.dialect;
  outline.counts_ticks = form.counts_ticks;
  outline.quirks = find_quirks(lines, form.dialect);
  outline.has_chains |= is_perf(form.dialect) ? has_perf_chain(lines, form.dialect) : has_part(lines, "<stack trace");
}

/// Many texts have a line such as "Part 1 summary:", so a frame must come with it.
bool starts_untimed_sample(std::string_view line, std::string_view following) {
  if (!has_part(line, ":")) return false;
  const auto event = parse_event_line(line, Dialect::untimed_perf);
  if (!event) return false;
  std::string scratch;
  const Body body = split_body(event->stamp.body, Dialect::untimed_perf, scratch);
  const auto frame =
      parse_perf_frame(body.kind == Body::Kind::sample && !body.payload.empty() ? body.payload : take_line(following));
  return frame && (frame->is_inlined || frame->module_path.starts_with('/') || frame->module_path.starts_with('['));
}

void judge_untimed_form(std::string_view lines, Outline& outline) {
  outline.dialect = Dialect::untimed_perf_with_periods;
  for (std::string_view rest = lines.substr(0, lines.rfind('\n'));
       !rest.empty() && outline.dialect != Dialect::untimed_perf;) {
    const std::string_view line = take_line(rest);
    if (starts_untimed_sample(line, rest) && !parse_event_line(line, outline.dialect))
      outline.dialect = Dialect::untimed_perf;
  }
  outline.has_chains = has_perf_chain(lines, outline.dialect);
}

/// Tells a binary file from text by its zeros. A serial console's log can hold a few, and a crash or the rotation of a
/// log can leave one long run.
class ZeroCount {
 public:
  /// Returns whether the line has such a run, where there must have been text.
  bool add(std::string_view line) {
    static const std::string run(most + 1, '\0');
    const std::size_t begin = line.find(run);
    const std::size_t run_bytes =
        begin == nowhere ? 0 : std::min(line.find_first_not_of('\0', begin), line.size()) - begin;
    scattered_ += static_cast<std::size_t>(std::ranges::count(line, '\0')) - (has_run_ ? 0 : run_bytes);
    has_run_ |= run_bytes != 0;
    return run_bytes != 0;
  }
  [[nodiscard]] bool is_binary() const { return scattered_ > most; }

 private:
  static constexpr std::size_t most = 16;
  std::size_t scattered_ = 0;
  bool has_run_ = false;
};

/// Adds the part of `section` that holds events. Returns false if it is no tracer's text.
bool add_section(const File& file, Outline::Section section, Outline& outline) {
  const std::string head =
      file.read(section.begin_bytes, std::min(limits::text_title.most, section.end_bytes - section.begin_bytes));
  std::string_view rest = head;
  take(rest, byte_order_mark);
  std::optional<std::uint64_t> begin;
  ZeroCount zeros;
  bool has_header = false;
  bool has_other_lines = false;
  while (!rest.empty()) {
    const std::string_view lines = rest;
    const std::uint64_t offset = section.begin_bytes + head.size() - rest.size();
    const std::string_view line = outline.take_line(rest);
    const bool is_hole = zeros.add(line);
    if (zeros.is_binary() && !has_header) break;
    if (const std::string_view comment = trimmed(line); comment.starts_with("# ") && !is_hole) {
      read_comment(comment, outline);
      has_header |= comment.starts_with("# tracer:");
    } else if (!is_hole && form_of(line)) {
      outline.sections.push_back({begin.value_or(offset), section.end_bytes, section.is_closed});
      judge_form(lines, outline);
      if (const auto refusal = refusal_despite_events(head); !refusal.empty()) outline.refusal = refusal;
      return true;
    } else if (!is_hole && !has_header && starts_untimed_sample(line, rest) && !has_perf_time(line)) {
      outline.sections.push_back({begin.value_or(offset), section.end_bytes, section.is_closed});
      judge_untimed_form(lines, outline);
      return true;
    } else if (is_graph_line(line)) {
      outline.refusal = graph_refusal;
      return true;
    } else if (is_hole || parse_buffer_line(line) || line.ends_with(" buffer started ####")) {
      begin = begin.value_or(offset);
    } else if (const auto name = parse_file_line(line)) {
      outline.files.emplace(*name);
    } else if (comment == ProcessDump::title) {
      outline.dump.read(rest.substr(0, rest.rfind('\n')));
    } else {
      has_other_lines |= has_header && !is_filler(line, Dialect::ftrace);
    }
  }
  if (has_other_lines) {
    outline.refusal =
        "no line under ftrace's header has a thread, a CPU and a time. Save the trace with the option context-info on, "
        "and raw, hex, bin and verbose off";
  } else if (has_header && begin) {
    outline.sections.push_back({*begin, section.end_bytes, section.is_closed});
  }
  return has_header;
}

/// The offset of the first `marker` at or after `from`, or the file's size.
std::uint64_t find(const File& file, std::uint64_t from, std::string_view marker) {
  constexpr std::size_t window_bytes = 1U << 16;
  std::string window;
  for (std::size_t size = 256; from < file.size(); from += std::exchange(size, window_bytes)) {
    window = file.read(from, size + marker.size());
    if (const std::size_t at = window.find(marker); at != nowhere) return from + at;
  }
  return file.size();
}

/// A page holds the viewer's code, and then one script for each source: ftrace's text, JSON, a list of processes.
bool add_scripts(const File& file, std::string_view marker, Outline& outline) {
  bool any = false;
  for (std::uint64_t at = find(file, 0, marker); at < file.size();) {
    const std::uint64_t begin = at + marker.size();
    // The viewer's own code quotes the marker, but never with a line end after it.
    const std::string next = file.read(begin, 1);
    const bool is_script = next == "\n" || next == "\r" || next == "#";
    const std::uint64_t end = is_script ? find(file, begin, "</script>") : begin;
    if (is_script && add_section(file, {begin, end, end != file.size()}, outline)) {
      any = true;
      outline.is_cut = end == file.size();
    }
    at = find(file, end, marker);
  }
  return any;
}

bool starts_as_page(std::string_view start) {
  take(start, byte_order_mark);
  return trimmed(start).starts_with('<') &&
         (boost::icontains(start, "<html") || boost::icontains(start, "<!doctype html"));
}

}  // namespace

std::string_view without_script_syntax(std::string_view line) {
  for (const std::string_view end : {R"(\n\)", R"(\n";)"}) {
    if (line.ends_with(end)) line.remove_suffix(end.size());
  }
  return line;
}

bool is_page(const std::filesystem::path& file) { return starts_as_page(first_bytes(file, 1024)); }

// Newer versions of trace-cmd write "file:instance". Where the lines that name the files are missing, we go by the
// name.
std::string_view Outline::file_of(std::string_view prefix) const {
  if (prefix.empty() || files.contains(prefix)) return prefix;
  const std::string_view name = prefix.substr(0, prefix.rfind(':'));
  const bool seems_file = name.ends_with(".dat") || has_part(name, ".dat.") || has_part(name, "/");
  return (files.empty() ? seems_file : files.contains(name)) ? name : "";
}

std::optional<Outline> find_outline(const File& file) {
  Outline outline;
  const std::string start = file.read(0, 1024);
  bool is_trace = false;
  if (starts_as_page(start)) {
    is_trace = add_scripts(file, R"(<script class="trace-data" type="application/text">)", outline);
    outline.is_script = !is_trace;
    is_trace = is_trace || add_scripts(file, R"(var linuxPerfData = "\)", outline);
    is_trace = is_trace || add_scripts(file, "<!-- BEGIN TRACE -->", outline);
  } else {
    is_trace = add_section(file, {0, file.size()}, outline);
  }
  if (const auto tracer = outline.environment.find("tracer");
      tracer != outline.environment.end() && tracer->second == "function_graph")
    outline.refusal = graph_refusal;
  if (start.find('\n') == nowhere && std::ranges::count(start, '\r') > 1)
    outline.refusal = "its lines end in carriage returns alone. Give them line feeds with `tr '\\r' '\\n'`";
  return is_trace ? std::optional{outline} : std::nullopt;
}

}  // namespace tracebraid::text
