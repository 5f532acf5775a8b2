#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/support/file.hpp"
#include "readers/text/lines.hpp"
#include "readers/text/process_dump.hpp"
#include "readers/text/quirks.hpp"
#include "readers/text/scan.hpp"

namespace tracebraid::text {

inline constexpr std::string_view graph_refusal =
    "this is the text of the function_graph tracer, which we do not read. Open the trace.dat that `trace-cmd record` "
    "or "
    "`trace-cmd extract` saves, or the text of `trace-cmd report -R`";

/// The line of a trace that a line of a page's script holds.
std::string_view without_script_syntax(std::string_view line);

/// Where a file's events lie, and what the lines above them say.
struct Outline {
  struct Section {
    std::uint64_t begin_bytes = 0;
    std::uint64_t end_bytes = 0;
    bool is_closed = false;  ///< A tag ends it, so its last line is whole even without a line end.
  };

  std::vector<Section> sections;  ///< Several only in a page.
  Dialect dialect = Dialect::ftrace;
  bool counts_ticks = false;
  /// The first versions of systrace wrote the trace as one JavaScript string, so each line ends in `\n\`.
  bool is_script = false;
  bool has_chains = false;  ///< Frames follow some of its first events.
  bool is_cut = false;      ///< The page ends inside its trace.
  /// How many events the kernel wrote but did not keep, if the header tells.
  std::optional<std::uint64_t> overwritten;
  std::map<std::string, std::string> environment;
  Quirks quirks;
  ProcessDump dump;
  std::set<std::string, std::less<>> files;  ///< Those that `trace-cmd report` names at its start, if it read several.
  std::string refusal;                       ///< Why we cannot read it, and what to do.

  /// Whether each record must say where its line is, so that its frames can be found. A sample of perf is a frame too.
  [[nodiscard]] bool has_stacks() const { return has_chains || is_perf(dialect); }

  /// The file that a `Stream::prefix` starts with. Empty if it names only an instance.
  [[nodiscard]] std::string_view file_of(std::string_view prefix) const;

  /// Removes the first line from `text`, and returns it as the tracer wrote it.
  std::string_view take_line(std::string_view& text) const {
    const std::string_view line = text::take_line(text);
    return is_script ? without_script_syntax(line) : line;
  }
};

/// Nothing unless the file is a tracer's text, or a systrace page.
std::optional<Outline> find_outline(const File& file);

}  // namespace tracebraid::text
