#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <tracebraid/open.hpp>
#include <vector>

namespace tracebraid {

/// Collects what the readers open.
struct Opened {
  const OpenOptions* options = nullptr;
  std::vector<Trace> traces;
  std::vector<Gap> unreadable;

  /// Runs `open`. If it throws `Error`, the trace at `path` is noted as unreadable, and the others go on.
  void attempt(const std::filesystem::path& path, const std::function<void()>& open);
};

/// A trace format's front end. `readers/open.cpp` lists them.
struct Reader {
  enum class Shape : std::uint8_t {
    file,
    folder,  ///< Other traces may lie in its sub-folders.
    tree,
  };

  std::string_view formats;  ///< For the message that lists what we read.
  Shape shape;
  bool (*recognises)(const std::filesystem::path& path);
  /// Gets all that it recognised at once, since several folders can be one trace.
  void (*open)(const std::vector<std::filesystem::path>& paths, Opened& opened);
};

/// For a format in which each path is a trace of its own.
template <Trace (*OpenOne)(const std::filesystem::path&, const OpenOptions&)>
void open_each(const std::vector<std::filesystem::path>& paths, Opened& opened) {
  for (const auto& path : paths) opened.attempt(path, [&] { opened.traces.push_back(OpenOne(path, *opened.options)); });
}

/// Whether a file, which may be only the first part of a pipe, could hold a trace of any format.
bool may_start_trace(const std::filesystem::path& start);

/// Damage to a file that is no tracefile.
Gap damage_to(const std::filesystem::path& file, std::uint64_t offset_bytes, std::string cause);

}  // namespace tracebraid
