#include "readers/relay/kept_trace.hpp"

#include <fmt/core.h>

#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/ctf/pauses.hpp"
#include "readers/ctf/streams.hpp"

namespace tracebraid::relay {

KeptTrace::KeptTrace(const TemporaryFolder& root, std::string name, std::string shown_as)
    : folder_{root.path() / name}, shown_as_{std::move(shown_as)} {
  static_cast<void>(root.create(std::move(name) + "/metadata"));
}

void KeptTrace::append(const std::filesystem::path& file, std::string_view bytes) {
  const auto lock = TemporaryPath::lock_to_create();
  std::ofstream out{file, std::ios::binary | std::ios::app};
  Unpacker{limits::unpacked_size.most}.write(out, bytes);
  opened_.reset();
}

void KeptTrace::add_metadata(std::string_view bytes) {
  if (metadata_.size() + bytes.size() > limits::metadata_size.most)
    throw Error{"a trace's metadata is " + limits::metadata_size.exceeded()};
  metadata_ += bytes;
  append(folder() / "metadata", bytes);
}

void KeptTrace::parse_new_metadata() {
  if (std::exchange(parsed_bytes_, metadata_.size()) == metadata_.size()) return;
  ctf::Metadata metadata;
  try {
    metadata = ctf::parse_metadata(metadata_);
  } catch (const Error& error) {
    throw FileError{shown_as_ + "/metadata", error.what()};
  }
  // The rest of a declaration may be on its way. A packet that needs it reports its own damage.
  metadata.cut.reset();
  Trace trace;
  trace.path = folder();
  trace.aliases.emplace_back(folder(), shown_as_);
  decoder_ = ctf::describe(metadata, shown_as_ + "/metadata", trace);
  if (trace.property("tracer_buffering_scheme") == "pid") {
    trace.notes.emplace_back(
        "The session has a buffer for each process, and the relay may end such a stream before it has sent the last "
        "packet. So the last events of a process may be missing. Use --buffers-uid, or read the relay's folder.");
  }
  described_ = std::move(trace);
}

std::optional<Time> KeptTrace::time_of(std::uint64_t stream_class, std::uint64_t cycles) {
  auto time = decoder_ ? decoder_->time_of(stream_class, cycles) : std::nullopt;
  if (time) return time;
  parse_new_metadata();
  return decoder_ ? decoder_->time_of(stream_class, cycles) : std::nullopt;
}

void KeptTrace::add_packet(const std::string& stream, std::string_view bytes, Time end, Time file_length) {
  auto& [chunks, count] = streams_[stream];
  if (chunks.empty() || end - chunks.back().first_end > file_length || chunks.back().size_bytes > 8 * limits::mebibyte)
    chunks.push_back({folder() / fmt::format("{}_{}", stream, count++), end});
  earlier_sizes_.emplace(chunks.back().path, chunks.back().size_bytes);
  append(chunks.back().path, bytes);
  chunks.back().size_bytes += bytes.size();
  size_bytes_ += bytes.size();
}

// A packet's counters of losses mean something only beside the packet before, so a stream keeps one that is past.
Time KeptTrace::drop_before(Time time) {
  Time kept_since = earliest;
  for (auto& [name, stream] : streams_) {
    for (auto& chunks = stream.chunks; chunks.size() > 1 && chunks[1].first_end < time; chunks.pop_front()) {
      kept_since = std::max(kept_since, chunks[1].first_end + Time{1});
      size_bytes_ -= chunks.front().size_bytes;
      std::filesystem::remove(chunks.front().path);
      opened_.reset();
    }
  }
  return kept_since;
}

const Trace* KeptTrace::open(Time answered, std::vector<Trace>& late) {
  parse_new_metadata();
  if (!decoder_) return nullptr;
  if (opened_) return &*opened_;
  Trace& trace = opened_.emplace(described_);
  ctf::index_streams({folder()}, *decoder_, trace);
  ctf::report_pauses(trace);
  // A quiet stream is still being recorded.
  for (Tracefile& tracefile : trace.tracefiles) tracefile.recorded.end = latest;

  std::vector<Tracefile> with_late_blocks;
  for (const Tracefile& tracefile : trace.tracefiles) {
    const auto is_late = [&](const BlockInfo& block) {
      const auto grown =
          block.start <= answered ? earlier_sizes_.find(tracefile.files[block.file]) : earlier_sizes_.end();
      return grown != earlier_sizes_.end() && block.offset_bytes >= grown->second;
    };
    if (std::ranges::none_of(tracefile.blocks, is_late)) continue;
    with_late_blocks.push_back(tracefile);
    std::erase_if(with_late_blocks.back().blocks, std::not_fn(is_late));
    with_late_blocks.back().losses.clear();
  }
  earlier_sizes_.clear();
  if (!with_late_blocks.empty()) late.emplace_back(described_).tracefiles = std::move(with_late_blocks);
  return &trace;
}

}  // namespace tracebraid::relay
