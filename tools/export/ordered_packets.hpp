#pragma once

#include <set>

#include "tools/export/level_tracks.hpp"
#include "tools/export/span_tracks.hpp"
#include "tools/export/switches.hpp"
#include "tools/export/timeline.hpp"

namespace tracebraid::tools::perfetto {

/// Perfetto's own slices, as its reader names them.
bool is_end_of_slice(const EventType& type);

/// The end of an export. It writes the workers' packets, and makes those that need what came before: of switches,
/// spans and levels. Call it only from ordered output.
class OrderedPackets {
 public:
  OrderedPackets(const Setup& setup, const ThreadList& threads, Write write, Time begin, bool has_own_spans);

  void add_packets(std::string_view bytes);
  void add_slice(const CpuSlice& slice);
  void add_span(const Span& span);
  void add_level(const Level& level);
  /// Ends each CPU's last slice.
  void end_slices() { switches_.finish(); }
  /// Writes what it holds back.
  void flush();

 private:
  [[nodiscard]] std::string headers() const;
  void flush_if_large();

  TraceSet traces_;
  const ThreadList* threads_;
  Write write_;
  bool has_own_spans_;  ///< They are not chosen with `--from`.
  std::set<const Trace*> with_slices_;
  bool has_headers_ = false;

  std::string bytes_;
  PacketWriter writer_{bytes_};
  Switches switches_;
  SpanTracks span_tracks_;
  LevelTracks level_tracks_;
};

}  // namespace tracebraid::tools::perfetto
