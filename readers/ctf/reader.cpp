#include "readers/ctf/reader.hpp"

#include <algorithm>

#include "engine/support/file.hpp"
#include "readers/common/folder.hpp"
#include "readers/ctf/pauses.hpp"
#include "readers/ctf/streams.hpp"

namespace tracebraid::ctf {
namespace {

namespace fs = std::filesystem;

/// A folder of packets counts even without its metadata, so that its loss is reported.
bool recognises(const fs::path& folder) {
  return is_file(folder / "metadata") || std::ranges::any_of(list_folder(folder).files, [](const fs::path& file) {
           const std::string start = first_bytes(file, 4);
           return start == "\xC1\x1F\xFC\xC1" || start == "\xC1\xFC\x1F\xC1";
         });
}

std::size_t count_classes(const Metadata& metadata) {
  std::size_t count = metadata.streams.size();
  for (const auto& [id, stream] : metadata.streams) count += stream.events.size();
  return count;
}

/// The folders of one trace: rotation chunks or snapshots. Metadata only grows, so the fullest copy serves all.
struct Chunks {
  std::vector<fs::path> folders;
  Metadata metadata;
  fs::path metadata_file;
};

/// The recorded machine's, if the tracer says.
std::string architecture_of(const Metadata& metadata) {
  const std::string_view named = metadata.property("machine");
  return std::string{named.empty() ? metadata.property("architecture") : named};
}

Trace open_chunks(Chunks& chunks) {
  Trace trace;
  trace.path = chunks.folders.front();
  index_streams(chunks.folders, *describe(chunks.metadata, chunks.metadata_file, trace), trace);
  report_pauses(trace);
  return trace;
}

void open(const std::vector<fs::path>& folders, Opened& opened) {
  // Ordered as Babeltrace 2 breaks ties: by UUID, those without one last, then by name.
  std::map<std::tuple<bool, std::string, std::string>, Chunks> traces;
  std::string previous_bytes;
  Chunks* previous = nullptr;
  for (const fs::path& folder : folders) {
    opened.attempt(folder, [&] {
      const fs::path file = folder / "metadata";
      if (!is_file(file)) throw Error{"it holds CTF streams, but no file named metadata to describe them"};
      std::string bytes = read_metadata_file(file);
      if (previous != nullptr && bytes == previous_bytes && !previous->metadata.identity.empty()) {
        previous->folders.push_back(folder);
        return;
      }
      Metadata metadata;
      try {
        metadata = parse_metadata(bytes);
      } catch (const Error& error) {
        throw FileError{file, error.what()};
      }
      const bool is_anonymous = metadata.identity.empty();
      Chunks& chunks =
          traces[{is_anonymous, is_anonymous ? std::string{metadata.property("hostname")} : metadata.identity,
                  is_anonymous ? folder.native() : ""}];
      if (chunks.folders.empty() || count_classes(metadata) > count_classes(chunks.metadata)) {
        chunks.metadata = std::move(metadata);
        chunks.metadata_file = file;
      }
      chunks.folders.push_back(folder);
      previous = &chunks;
      previous_bytes = std::move(bytes);
    });
  }
  for (auto& [order, chunks] : traces) {
    opened.attempt(chunks.metadata_file.parent_path(), [&] { opened.traces.push_back(open_chunks(chunks)); });
  }
}

}  // namespace

std::shared_ptr<const PacketDecoder> describe(Metadata& metadata, const fs::path& metadata_file, Trace& trace) {
  trace.format = metadata.major_version == 1 ? "CTF 1.8" : "CTF 2";
  trace.environment = metadata.environment;
  trace.host = metadata.property(metadata.property("hostname").empty() ? "host" : "hostname");
  trace.architecture = architecture_of(metadata);
  trace.user_space = metadata.property("domain") == "ust";
  trace.clock.exists = false;
  for (const auto& [id, stream] : metadata.streams) {
    if (stream.clock && !trace.clock.exists) trace.clock = stream.clock->clock;
  }
  if (metadata.cut)
    trace.damage.emplace_back(damage_to(metadata_file, metadata.cut->offset_bytes, metadata.cut->cause)).spares_events =
        true;
  std::shared_ptr<const PacketDecoder> decoder;
  try {
    decoder = std::make_shared<const PacketDecoder>(metadata, trace.types);
  } catch (const Error& error) {
    throw FileError{metadata_file, error.what()};
  }
  trace.decoder = decoder;
  return decoder;
}

constexpr Reader reader{"CTF 1.8 and 2, as LTTng writes them (a folder with a metadata file)", Reader::Shape::folder,
                        recognises, open};

}  // namespace tracebraid::ctf
