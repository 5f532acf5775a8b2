#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "readers/relay/connection.hpp"

/// The viewer's side of LTTng's live protocol, version 2.4. The viewer asks, and the relay answers at once.
namespace tracebraid::relay {

struct Session {
  std::uint64_t id = 0;
  bool is_live = false;
  std::string host, name;
};

struct StreamInfo {
  std::uint64_t id = 0;
  std::uint64_t trace = 0;
  bool is_metadata = false;
  std::string path, channel;
};

/// What comes next in a stream.
struct Index {
  enum class Kind : std::uint8_t {
    packet,
    beacon,  ///< The stream has nothing before `end_cycles`.
    nothing_yet,
    end,
  };

  Kind kind = Kind::nothing_yet;
  std::uint64_t offset_bytes = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t end_cycles = 0;
  std::uint64_t stream_class = 0;
  bool has_new_metadata = false;
};

/// Each call throws `Error` if the relay does not answer, or answers what it may not.
class Client {
 public:
  explicit Client(std::unique_ptr<Connection> connection);

  std::vector<Session> sessions();
  /// From the session's beginning. Nothing if it has ended meanwhile.
  std::optional<std::vector<StreamInfo>> attach(std::uint64_t session);
  /// Nothing once the session has ended.
  std::optional<std::vector<StreamInfo>> new_streams(std::uint64_t session);
  /// Empty if there is nothing new.
  std::string metadata(std::uint64_t stream);
  /// Fetch its packet before asking for the next.
  Index next_index(std::uint64_t stream);
  std::string packet(std::uint64_t stream, const Index& index);

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace tracebraid::relay
