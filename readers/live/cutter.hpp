#pragma once

#include <memory>
#include <string>
#include <tracebraid/live.hpp>

#include "readers/common/reader.hpp"
#include "readers/common/temporary.hpp"

namespace tracebraid::live {

/// Cuts a pipe's bytes into pieces, each of which is a small trace that the format's ordinary reader opens.
class Cutter {
 public:
  enum class Pause : std::uint8_t {
    none,
    quiet,  ///< Nothing has come for a while.
    end,
  };

  using Write = std::function<void(std::string_view)>;

  virtual ~Cutter() = default;

  [[nodiscard]] virtual const Reader& reader() const = 0;
  /// Of the name of a file in its format.
  [[nodiscard]] virtual std::string ending() const = 0;

  /// What a piece that begins now must start with.
  [[nodiscard]] virtual std::string head() const = 0;
  /// Gives `write` what belongs to the open piece, and returns how many of the bytes it has taken.
  /// At the end, what it leaves is cut short.
  virtual std::size_t take(std::string_view bytes, Pause pause, const Write& write) = 0;
  /// Closes the piece, and returns what it must end with.
  virtual std::string tail() = 0;

  bool has_events = false;       ///< In the open piece.
  std::uint64_t line_count = 0;  ///< Of text, in all pieces.
  /// No later piece should hold an event up to here.
  Time complete_until = earliest;
};

/// Null unless the bytes start the output of `perf record -o -`.
std::unique_ptr<Cutter> perf_cutter(std::string_view start, const TemporaryFolder& folder);
/// Null unless the file starts a tracer's plain text, and holds an event.
std::unique_ptr<Cutter> text_cutter(const std::filesystem::path& start, const OpenOptions& options, bool has_intervals);

}  // namespace tracebraid::live
