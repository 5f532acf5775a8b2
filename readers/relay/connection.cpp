#include "readers/relay/connection.hpp"

#include <fmt/core.h>

#include <boost/asio/ip/tcp.hpp>
#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"

namespace tracebraid::relay {
namespace {

constexpr std::chrono::seconds longest_silence{10};

class TcpConnection final : public Connection {
 public:
  TcpConnection(const std::string& host, const std::string& port) {
    stream_.expires_after(longest_silence);
    stream_.connect(host, port);
    if (!stream_) {
      throw Error{fmt::format("cannot reach a relay at {}, port {}: {}. Is lttng-relayd running there?", host, port,
                              stream_.error().message())};
    }
    ::fcntl(stream_.socket().native_handle(), F_SETFD, FD_CLOEXEC);
  }

  void send(std::string_view bytes) override {
    stream_.expires_after(longest_silence);
    stream_ << bytes << std::flush;
    check();
    // The relay writes some answers in two parts, and the second would wait 40 ms for us to acknowledge the first.
    const int on = 1;
    ::setsockopt(stream_.socket().native_handle(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  }

  /// It grows as bytes come, so that a wrong length takes no memory.
  std::string receive(std::uint64_t size_bytes) override {
    std::string all;
    while (all.size() < size_bytes) {
      const std::size_t earlier = all.size();
      all.resize(std::min(size_bytes, earlier + limits::mebibyte));
      stream_.expires_after(longest_silence);
      stream_.read(&all[earlier], static_cast<std::streamsize>(all.size() - earlier));
      check();
    }
    return all;
  }

 private:
  void check() const {
    if (stream_) return;
    const auto error = stream_.error();
    if (error == boost::asio::error::timed_out || error == boost::asio::error::operation_aborted)
      throw Error{fmt::format("the relay has not answered for {} s", longest_silence.count())};
    throw Error{error && error != boost::asio::error::eof ? "the connection to the relay failed: " + error.message()
                                                          : "the relay closed the connection"};
  }

  boost::asio::ip::tcp::iostream stream_;
};

}  // namespace

std::unique_ptr<Connection> connect_by_tcp(const std::string& host, const std::string& port) {
  return std::make_unique<TcpConnection>(host, port);
}

}  // namespace tracebraid::relay
