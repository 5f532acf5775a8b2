#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tracebraid::relay {

/// Carries bytes to a relay and back. Each call throws `Error` if the relay has left, or does not answer.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual void send(std::string_view bytes) = 0;
  /// Waits for just so many bytes.
  virtual std::string receive(std::uint64_t size_bytes) = 0;
};

/// Throws `Error` if nothing listens there.
std::unique_ptr<Connection> connect_by_tcp(const std::string& host, const std::string& port);

}  // namespace tracebraid::relay
