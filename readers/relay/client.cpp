#include "readers/relay/client.hpp"

#include <fmt/core.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/endian/conversion.hpp>
#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/common/byte_reader.hpp"

namespace tracebraid::relay {
namespace {

using boost::asio::ip::tcp;

constexpr std::chrono::seconds longest_silence{10};

enum class Command : std::uint8_t {
  connect = 1,
  list_sessions = 2,
  attach = 3,
  next_index = 4,
  packet = 5,
  metadata = 6,
  new_streams = 7,
  create_session = 8,
};

constexpr std::uint32_t ok = 1;

template <class... Numbers>
std::string big_endian(Numbers... numbers) {
  std::string bytes;
  [[maybe_unused]] const auto append = [&bytes](auto number) {
    boost::endian::native_to_big_inplace(number);
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  (append(numbers), ...);
  return bytes;
}

[[noreturn]] void refuse_answer(std::string_view what, std::uint64_t number) {
  throw Error{fmt::format("the relay's answer makes no sense: {} is {}", what, number)};
}

}  // namespace

struct Client::Connection {
  tcp::iostream stream;

  void check() const {
    if (stream) return;
    const auto error = stream.error();
    if (error == boost::asio::error::timed_out || error == boost::asio::error::operation_aborted)
      throw Error{fmt::format("the relay has not answered for {} s", longest_silence.count())};
    throw Error{error && error != boost::asio::error::eof ? "the connection to the relay failed: " + error.message()
                                                          : "the relay closed the connection"};
  }

  template <class... Numbers>
  void ask(Command command, Numbers... numbers) {
    const std::string body = big_endian(numbers...);
    const std::string request = big_endian(std::uint64_t{body.size()}, static_cast<std::uint32_t>(command), 0U) + body;
    stream.expires_after(longest_silence);
    stream.write(request.data(), std::ssize(request)).flush();
    check();
    // The relay writes some answers in two parts, and the second would wait 40 ms for us to acknowledge the first.
    const int on = 1;
    ::setsockopt(stream.socket().native_handle(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  }

  /// It grows as bytes come, so that a wrong length takes no memory.
  std::string bytes(std::uint64_t size) {
    std::string all;
    while (all.size() < size) {
      const std::size_t earlier = all.size();
      all.resize(std::min(size, earlier + limits::mebibyte));
      stream.expires_after(longest_silence);
      stream.read(&all[earlier], static_cast<std::streamsize>(all.size() - earlier));
      check();
    }
    return all;
  }
  ByteReader answer(std::uint64_t size) { return {bytes(size), ByteOrder::big, "the relay's answer"}; }

  std::vector<StreamInfo> streams(std::uint32_t count) {
    if (count > limits::relay_streams.most) refuse_answer("the number of streams", count);
    std::vector<StreamInfo> all;
    while (all.size() < count) {
      ByteReader in = answer(4371);
      all.push_back({in.u64(), in.u64(), in.u32() != 0, std::string{before_zero(in.bytes(4096))},
                     std::string{before_zero(in.bytes(255))}});
    }
    return all;
  }
};

Client::Client(const std::string& host, const std::string& port) : connection_{std::make_unique<Connection>()} {
  tcp::iostream& stream = connection_->stream;
  stream.expires_after(longest_silence);
  stream.connect(host, port);
  if (!stream) {
    throw Error{fmt::format("cannot reach a relay at {}, port {}: {}. Is lttng-relayd running there?", host, port,
                            stream.error().message())};
  }
  ::fcntl(stream.socket().native_handle(), F_SETFD, FD_CLOEXEC);
  constexpr std::uint32_t major = 2;
  constexpr std::uint32_t minor = 4;
  constexpr std::uint32_t for_commands = 1;
  connection_->ask(Command::connect, std::uint64_t{0}, major, minor, for_commands);
  ByteReader version = connection_->answer(20);
  version.skip(8);
  if (const std::uint32_t theirs = version.u32(); theirs != major) refuse_answer("the protocol's version", theirs);
  connection_->ask(Command::create_session);
  if (const std::uint32_t status = connection_->answer(4).u32(); status != ok)
    refuse_answer("its first status", status);
}

Client::~Client() = default;

std::vector<Session> Client::sessions() {
  connection_->ask(Command::list_sessions);
  const std::uint32_t count = connection_->answer(4).u32();
  if (count > limits::relay_streams.most) refuse_answer("the number of sessions", count);
  std::vector<Session> all;
  while (all.size() < count) {
    ByteReader in = connection_->answer(339);
    Session& session = all.emplace_back();
    session.id = in.u64();
    session.is_live = in.u32() != 0;
    in.skip(8);
    session.host = before_zero(in.bytes(64));
    session.name = before_zero(in.bytes(255));
  }
  return all;
}

std::optional<std::vector<StreamInfo>> Client::attach(std::uint64_t session) {
  constexpr std::uint32_t from_beginning = 1;
  connection_->ask(Command::attach, session, std::uint64_t{0}, from_beginning);
  ByteReader in = connection_->answer(8);
  switch (const std::uint32_t status = in.u32()) {
    case ok:
      return connection_->streams(in.u32());
    case 2:
      throw Error{"the session has a viewer already, and the relay allows only one"};
    case 3:
      return std::nullopt;
    case 4:
      throw Error{"the session is not live; create it with lttng create --live"};
    default:
      refuse_answer("the status of attaching", status);
  }
}

std::optional<std::vector<StreamInfo>> Client::new_streams(std::uint64_t session) {
  connection_->ask(Command::new_streams, session);
  ByteReader in = connection_->answer(8);
  switch (const std::uint32_t status = in.u32()) {
    case ok:
      return connection_->streams(in.u32());
    case 2:
      return std::vector<StreamInfo>{};
    case 3:  // It is gone already.
    case 4:
      return std::nullopt;
    default:
      refuse_answer("the status of new streams", status);
  }
}

std::string Client::metadata(std::uint64_t stream) {
  connection_->ask(Command::metadata, stream);
  ByteReader in = connection_->answer(12);
  const std::uint64_t size = in.u64();
  const std::uint32_t status = in.u32();
  if (status == 0 || status > 3) refuse_answer("the status of metadata", status);
  if (status != ok) return {};
  if (size > limits::metadata_size.most) refuse_answer("the size of metadata", size);
  return connection_->bytes(size);
}

Index Client::next_index(std::uint64_t stream) {
  connection_->ask(Command::next_index, stream);
  ByteReader in = connection_->answer(64);
  Index index;
  index.offset_bytes = in.u64();
  index.size_bytes = in.u64() / 8;
  in.skip(16);
  index.end_cycles = in.u64();
  in.skip(8);
  index.stream_class = in.u64();
  const std::uint32_t status = in.u32();
  index.has_new_metadata = (in.u32() & 1U) != 0;
  if (status == 4) throw Error{"the relay cannot read a stream of the session"};
  if (status == 0 || status > 6) refuse_answer("the status of a stream", status);
  using enum Index::Kind;
  index.kind = std::array{packet, nothing_yet, end, end, beacon, end}[status - 1];
  if (index.kind == packet && (index.size_bytes == 0 || index.size_bytes > limits::block_size.most))
    refuse_answer("the size of a packet", index.size_bytes);
  return index;
}

std::string Client::packet(std::uint64_t stream, const Index& index) {
  connection_->ask(Command::packet, stream, index.offset_bytes, static_cast<std::uint32_t>(index.size_bytes));
  ByteReader in = connection_->answer(12);
  if (in.u32() != ok) throw Error{"the relay cannot read a packet that it has announced"};
  if (const std::uint32_t size = in.u32(); size != index.size_bytes) refuse_answer("the size of a packet", size);
  return connection_->bytes(index.size_bytes);
}

}  // namespace tracebraid::relay
