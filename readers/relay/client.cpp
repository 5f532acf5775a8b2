#include "readers/relay/client.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/common/byte_reader.hpp"

namespace tracebraid::relay {
namespace {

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

template <class... Numbers>
std::string message(Command command, Numbers... numbers) {
  const std::string body = big_endian(numbers...);
  return big_endian(std::uint64_t{body.size()}, static_cast<std::uint32_t>(command), 0U) + body;
}

ByteReader read_answer(Connection& connection, std::uint64_t size) {
  return {connection.receive(size), ByteOrder::big, "the relay's answer"};
}

std::vector<StreamInfo> read_streams(Connection& connection, std::uint32_t count) {
  if (count > limits::relay_streams.most) refuse_answer("the number of streams", count);
  std::vector<StreamInfo> all;
  while (all.size() < count) {
    ByteReader in = read_answer(connection, 4371);
    all.push_back({in.u64(), in.u64(), in.u32() != 0, std::string{before_zero(in.bytes(4096))},
                   std::string{before_zero(in.bytes(255))}});
  }
  return all;
}

}  // namespace

Client::Client(std::unique_ptr<Connection> connection) : connection_{std::move(connection)} {
  constexpr std::uint32_t major = 2;
  constexpr std::uint32_t minor = 4;
  constexpr std::uint32_t for_commands = 1;
  connection_->send(message(Command::connect, std::uint64_t{0}, major, minor, for_commands));
  ByteReader version = read_answer(*connection_, 20);
  version.skip(8);
  if (const std::uint32_t theirs = version.u32(); theirs != major) refuse_answer("the protocol's version", theirs);
  connection_->send(message(Command::create_session));
  if (const std::uint32_t status = read_answer(*connection_, 4).u32(); status != ok)
    refuse_answer("its first status", status);
}

std::vector<Session> Client::sessions() {
  connection_->send(message(Command::list_sessions));
  const std::uint32_t count = read_answer(*connection_, 4).u32();
  if (count > limits::relay_streams.most) refuse_answer("the number of sessions", count);
  std::vector<Session> all;
  while (all.size() < count) {
    ByteReader in = read_answer(*connection_, 339);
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
  connection_->send(message(Command::attach, session, std::uint64_t{0}, from_beginning));
  ByteReader in = read_answer(*connection_, 8);
  switch (const std::uint32_t status = in.u32()) {
    case ok:
      return read_streams(*connection_, in.u32());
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
  connection_->send(message(Command::new_streams, session));
  ByteReader in = read_answer(*connection_, 8);
  switch (const std::uint32_t status = in.u32()) {
    case ok:
      return read_streams(*connection_, in.u32());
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
  connection_->send(message(Command::metadata, stream));
  ByteReader in = read_answer(*connection_, 12);
  const std::uint64_t size = in.u64();
  const std::uint32_t status = in.u32();
  if (status == 0 || status > 3) refuse_answer("the status of metadata", status);
  if (status != ok) return {};
  if (size > limits::metadata_size.most) refuse_answer("the size of metadata", size);
  return connection_->receive(size);
}

Index Client::next_index(std::uint64_t stream) {
  connection_->send(message(Command::next_index, stream));
  ByteReader in = read_answer(*connection_, 64);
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
  connection_->send(message(Command::packet, stream, index.offset_bytes, static_cast<std::uint32_t>(index.size_bytes)));
  ByteReader in = read_answer(*connection_, 12);
  if (in.u32() != ok) throw Error{"the relay cannot read a packet that it has announced"};
  if (const std::uint32_t size = in.u32(); size != index.size_bytes) refuse_answer("the size of a packet", size);
  return connection_->receive(index.size_bytes);
}

}  // namespace tracebraid::relay
