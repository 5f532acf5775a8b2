#include "tools/export/ordered_packets.hpp"

#include <tracebraid/pass.hpp>

namespace tracebraid::tools::perfetto {
namespace {

void append_header(std::string& out, std::uint32_t machine, const Trace& trace, bool has_some_threads) {
  append_packet(out, machine, [&](Message& message) {
    Message header{message, packet::export_header};
    add_text(header, export_header::host, trace.host);
    add_text(header, export_header::architecture, trace.architecture);
    header.add_bool(export_header::from_epoch, trace.clock.from_epoch);
    header.add_bool(export_header::some_cpus, trace.coverage.some_cpus);
    header.add_bool(export_header::some_threads, has_some_threads);
    header.add_bool(export_header::sampled, trace.coverage.sampled);
  });
}

}  // namespace

bool is_end_of_slice(const EventType& type) {
  return (type.name == "slice_begin" || type.name == "slice_end") && type.find("$ctx.track") != nullptr;
}

OrderedPackets::OrderedPackets(const Setup& setup, const ThreadList& threads, Write write, Time begin,
                               bool has_own_spans)
    : traces_{setup.traces()},
      threads_{&threads},
      write_{std::move(write)},
      has_own_spans_{has_own_spans},
      switches_{threads, writer_},
      span_tracks_{threads, writer_, begin},
      level_tracks_{threads, writer_, begin} {
  switches_.marks_holes = setup.pass().selection.empty();
  for (const EventType* type : traces_.types()) {
    if (is_end_of_slice(*type)) with_slices_.insert(type->trace);
  }
}

void OrderedPackets::add_packets(std::string_view bytes) {
  if (!std::exchange(has_headers_, true)) write_(headers());
  write_(bytes);
}

void OrderedPackets::add_slice(const CpuSlice& slice) {
  switches_.add(slice);
  flush_if_large();
}

void OrderedPackets::add_span(const Span& span) {
  span_tracks_.add(span, has_own_spans_ && !with_slices_.contains(span.trace));
  flush_if_large();
}

void OrderedPackets::add_level(const Level& level) {
  level_tracks_.add(level);
  flush_if_large();
}

void OrderedPackets::flush() {
  writer_.end_part();
  add_packets(bytes_);
  bytes_.clear();
}

void OrderedPackets::flush_if_large() {
  if (bytes_.size() >= 1U << 18) flush();
}

std::string OrderedPackets::headers() const {
  std::string bytes;
  for (std::uint32_t machine = 0; const Trace* trace : threads_->kernels())
    append_header(bytes, machine++, *trace, trace->coverage.some_threads || !switches_.marks_holes);
  if (bytes.empty() && !traces_.traces().empty()) append_header(bytes, 0, traces_.traces().front(), false);
  return bytes;
}

}  // namespace tracebraid::tools::perfetto
