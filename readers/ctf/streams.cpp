#include "readers/ctf/streams.hpp"

#include <algorithm>
#include <set>

#include "readers/ctf/stream_file.hpp"
#include "readers/folder.hpp"
#include "readers/reader.hpp"
#include "readers/salvage.hpp"

namespace tracebraid::ctf {
namespace {

namespace fs = std::filesystem;

/// "channel0_3" for "channel0_3_12"; the name itself if it does not end in a number.
std::string without_number(const std::string& name) {
  const auto last = name.find_last_not_of("0123456789");
  return last != std::string::npos && last + 1 < name.size() && name[last] == '_' ? name.substr(0, last) : name;
}

/// Builds one tracefile from its packets, and works out its losses from each pair of neighbours.
class StreamBuilder {
 public:
  void add(const StreamFile& file) {
    const auto file_index = static_cast<std::uint32_t>(tracefile_.files.size());
    tracefile_.files.push_back(file.path);
    for (const Packet& packet : file.packets) {
      const PacketHeader& header = packet.header;
      if (header.format == nullptr) {
        follows_damage_ = true;
      } else if (is_repeat(packet, file_index)) {
        continue;
      } else {
        note_losses(packet, file.path);
      }
      if (packet.has_events || header.format == nullptr) tracefile_.blocks.emplace_back(packet.block).file = file_index;
    }
  }

  Tracefile finish() && {
    const std::string first = tracefile_.files.front().filename();
    const bool is_split = tracefile_.cpu && without_number(first).ends_with("_" + std::to_string(*tracefile_.cpu)) &&
                          without_number(first) != without_number(without_number(first));
    tracefile_.name = is_split ? without_number(first) : first;
    if (previous_ != nullptr) tracefile_.channel = std::to_string(previous_->header.stream_class);
    distrust_stray_starts(tracefile_);
    return std::move(tracefile_);
  }

 private:
  /// Successive snapshots share packets.
  bool is_repeat(const Packet& packet, std::uint32_t file_index) {
    if (!packet.header.begin) return false;
    const auto identity = std::tuple{packet.begin, packet.block.end, packet.block.size_bytes,
                                     packet.header.sequence.value_or(Counter{}).value};
    return seen_.try_emplace(identity, file_index).first->second != file_index;
  }

  void note_losses(const Packet& packet, const fs::path& path) {
    const PacketHeader& header = packet.header;
    const Time begin = header.begin ? packet.begin : packet.block.start;
    const Time end = packet.block.end == earliest ? latest : packet.block.end;
    Time previous_end = begin;
    if (previous_ != nullptr && previous_->block.end != earliest) previous_end = previous_->block.end;
    const auto lose = [&](Time until, std::optional<std::uint64_t> events, std::string cause) {
      tracefile_.losses.push_back({Gap::Kind::lost,
                                   previous_end,
                                   std::max(previous_end, until),
                                   {},
                                   events,
                                   nullptr,
                                   path.string(),
                                   packet.block.offset_bytes,
                                   std::move(cause)});
    };
    if (previous_ == nullptr) {
      tracefile_.cpu = header.cpu;
      tracefile_.recorded.begin = packet.begin;
      if (header.discarded && header.discarded->value != 0)
        lose(end, {}, "the tracer may have dropped events before this first block");
    } else {
      const auto& before = previous_->header;
      if (const auto step = header.sequence && before.sequence ? header.sequence->since(*before.sequence) : 1;
          step > 1 && !follows_damage_) {
        lose(begin, {}, "the tracer dropped " + counted(step - 1, "block"));
      }
      if (const auto lost = header.discarded && before.discarded ? header.discarded->since(*before.discarded) : 0;
          lost != 0) {
        // A total that falls has been reset, not wrapped.
        const bool is_reset = lost > header.discarded.value_or(Counter{}).mask / 2;
        if (!is_reset) lose(end, lost, "the tracer dropped " + counted(lost, "event"));
      }
    }
    tracefile_.recorded.end = end;
    previous_ = &packet;
    follows_damage_ = false;
  }

  Tracefile tracefile_;
  const Packet* previous_ = nullptr;
  bool follows_damage_ = false;
  std::map<std::tuple<Time, Time, std::uint64_t, std::uint64_t>, std::uint32_t> seen_;
};

/// The names of the files for which a folder's indexes list packets.
std::set<std::string> indexed_names(const fs::path& folder) {
  constexpr std::size_t header_bytes = 16;
  std::set<std::string> names;
  if (std::error_code absent; !fs::is_directory(folder / "index", absent)) return names;
  for (const fs::path& file : list_folder(folder / "index").files) {
    const std::string start = first_bytes(file, header_bytes + 1);
    if (file.extension() == ".idx" && start.starts_with("\xC1\xF1\xDC\xC1") && start.size() > header_bytes)
      names.insert(file.stem());
  }
  return names;
}

/// Without a magic number anything may pass for a stream, so notes are told by their name and their look.
bool is_a_document(const fs::path& file) {
  const std::string start = first_bytes(file, 512);
  const auto is_binary = [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); };
  return file.filename() == "Thumbs.db" || (file.has_extension() && std::ranges::none_of(start, is_binary));
}

/// Sorts the files of a trace into streams, ruins and strays.
class Sorter {
 public:
  Sorter(const PacketDecoder& decoder, Trace& trace) : decoder_{&decoder}, trace_{&trace} {}

  void add_folder(const fs::path& folder) {
    auto indexed = indexed_names(folder);
    for (const fs::path& path : list_folder(folder).files) {
      if (path.filename() == "metadata" || (decoder_->magic().empty() && is_a_document(path))) continue;
      StreamFile file = scan_stream_file(path, *decoder_);
      if (file.packets.empty()) continue;
      const bool is_indexed = indexed.erase(path.filename()) != 0;
      if (const Packet* first = file.first_valid()) {
        const bool has_id = first->header.stream && first->header.begin;
        const StreamKey key{first->header.stream_class, first->header.stream.value_or(0), has_id ? "" : path.native()};
        streams_[key].push_back(std::move(file));
      } else {
        invalid_.emplace_back(std::move(file), is_indexed);
      }
    }
    for (const std::string& name : indexed) {
      invalid_.emplace_back(
          StreamFile{folder / name, {{{}, damaged_block(0, "this stream is missing, though its index lists blocks")}}},
          true);
    }
  }

  void finish() {
    for (auto& [key, files] : streams_) {
      std::ranges::stable_sort(files, {}, [](const StreamFile& file) { return file.first_valid()->begin; });
      StreamBuilder builder;
      for (const StreamFile& file : files) builder.add(file);
      trace_->tracefiles.push_back(std::move(builder).finish());
      names_.insert(trace_->tracefiles.back().name);
      channels_.insert(without_number(trace_->tracefiles.back().name));
    }
    for (const auto& [file, is_indexed] : invalid_) add_invalid(file, is_indexed);
  }

 private:
  using StreamKey = std::tuple<std::uint64_t, std::uint64_t, std::string>;

  void add_invalid(const StreamFile& file, bool is_indexed) {
    const std::string name = file.path.filename();
    const BlockInfo& damage = file.packets.front().block;
    // The stream's other files show the hole that this one leaves.
    if (names_.contains(name) || names_.contains(without_number(name))) {
      trace_->damage.push_back(damage_to(file.path, 0, damage.damage));
      return;
    }
    const std::string start = first_bytes(file.path, decoder_->magic().size());
    const bool is_named_like_a_stream = name != without_number(name) && channels_.contains(without_number(name));
    if (is_indexed || is_named_like_a_stream || decoder_->magic().starts_with(start) || streams_.empty()) {
      if (!is_indexed && is_a_document(file.path)) return;
      StreamBuilder builder;
      builder.add(file);
      trace_->tracefiles.push_back(std::move(builder).finish());
    }
  }

  const PacketDecoder* decoder_;
  Trace* trace_;
  std::map<StreamKey, std::vector<StreamFile>> streams_;
  std::vector<std::pair<StreamFile, bool>> invalid_;
  std::set<std::string> names_;
  std::set<std::string> channels_;
};

}  // namespace

void index_streams(const std::vector<fs::path>& folders, const PacketDecoder& decoder, Trace& trace) {
  Sorter sorter{decoder, trace};
  for (const fs::path& folder : folders) sorter.add_folder(folder);
  sorter.finish();
}

}  // namespace tracebraid::ctf
