#pragma once

#include <deque>
#include <map>

#include "readers/common/temporary.hpp"
#include "readers/ctf/reader.hpp"

namespace tracebraid::relay {

/// The latest packets of one trace of a session. They lie in a folder that is an ordinary CTF trace, with each stream
/// split into files so that the oldest can go.
class KeptTrace {
 public:
  /// `root` must outlive it. `shown_as` stands for its folder in messages.
  KeptTrace(const TemporaryFolder& root, std::string name, std::string shown_as);

  void add_metadata(std::string_view bytes);
  /// Nothing while the metadata does not tell. Throws `Error` if that is invalid.
  std::optional<Time> time_of(std::uint64_t stream_class, std::uint64_t cycles);
  /// A stream's file takes packets for at most `file_length`.
  void add_packet(const std::string& stream, std::string_view bytes, Time end, Time file_length);
  /// Removes the files that hold nothing from `time` on. Returns the time from which on all is still there.
  Time drop_before(Time time);

  /// Null before the metadata has come. Otherwise all that is kept, and in `late` the new blocks that begin by
  /// `answered`, if there are any.
  const Trace* open(Time answered, std::vector<Trace>& late);
  [[nodiscard]] std::uint64_t size_bytes() const { return size_bytes_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }

 private:
  struct Chunk {
    std::filesystem::path path;
    Time first_end;  ///< Of its first packet.
    std::uint64_t size_bytes = 0;
  };
  struct Stream {
    std::deque<Chunk> chunks;
    std::uint64_t count = 0;
  };

  void parse_new_metadata();
  void append(const std::filesystem::path& file, std::string_view bytes);

  TemporaryPath folder_;
  std::string shown_as_;
  std::string metadata_;
  std::size_t parsed_bytes_ = 0;
  std::shared_ptr<const ctf::PacketDecoder> decoder_;
  Trace described_;
  std::optional<Trace> opened_;  ///< Nothing if anything has changed since.
  std::map<std::string, Stream> streams_;
  /// For the files that have grown since the trace was last opened: their size then.
  std::map<std::filesystem::path, std::uint64_t> earlier_sizes_;
  std::uint64_t size_bytes_ = 0;
};

}  // namespace tracebraid::relay
