#include "tools/view/server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <list>
#include <tracebraid/error.hpp>

namespace tracebraid::tools {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

/// Browsers send the cookies of every other server on this host too.
constexpr std::size_t most_request_bytes = 32'768;
constexpr std::size_t most_connections = 64;
constexpr std::chrono::seconds most_time{30};

std::string secret_path() {
  std::array<unsigned char, 16> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0) throw Error{"the system gives no random numbers for a secret"};
  return fmt::format("/{:02x}/", fmt::join(bytes, ""));
}

/// The time that this takes does not tell how much of a guess was right.
bool starts_with_secret(std::string_view target, std::string_view secret) {
  if (secret.empty() || target.size() < secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t index = 0; index < secret.size(); ++index)
    difference |= static_cast<unsigned char>(target[index] ^ secret[index]);
  return difference == 0;
}

/// A page whose name was made to lead here still sends that name. The port is not compared, as a tunnel may change it.
bool is_own_name(std::string_view host) {
  const std::string_view name = host.substr(0, host.find(':'));
  return name == "127.0.0.1" || name == "localhost";
}

class Connection;

}  // namespace

struct PrivateServer::Impl {
  void accept();

  asio::io_context context{1};
  tcp::acceptor acceptor{context};
  asio::steady_timer pause{context};
  asio::thread_pool worker{1};
  std::uint16_t port = 0;
  std::string secret = secret_path();
  std::string one_time_secret;
  Handler handler;
  std::list<std::weak_ptr<Connection>> connections;  ///< The oldest first.
};

namespace {

/// One request and its answer.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(PrivateServer::Impl& server, tcp::socket socket)
      : server_{&server}, socket_{std::move(socket)}, deadline_{server.context} {}

  void start() {
    deadline_.expires_after(most_time);
    deadline_.async_wait([weak = weak_from_this()](const ErrorCode& error) {
      if (const auto self = weak.lock(); self && !error) self->close();
    });
    asio::async_read_until(socket_, asio::dynamic_buffer(request_, most_request_bytes), "\r\n\r\n",
                           [self = shared_from_this()](const ErrorCode& error, std::size_t size) {
                             if (!error) self->route(size);
                           });
  }

  void close() {
    stop_.request_stop();
    ErrorCode ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
  }

  [[nodiscard]] bool knows_secret() const { return knows_secret_; }

 private:
  void route(std::size_t size) {
    http::request_parser<http::empty_body> parser;
    parser.header_limit(most_request_bytes);
    ErrorCode error;
    parser.put(asio::buffer(request_, size), error);
    if (error || !parser.is_done()) return send({400, "This is no request that view takes.\n"});
    const auto& request = parser.get();
    const std::string target{request.target()};
    if (request.count(http::field::host) != 1 || !is_own_name(std::string{request[http::field::host]}))
      return send({403, "This server has another name.\n"});
    if (request.method() != http::verb::get) return send({405, "Only GET is served.\n"}, "Allow: GET\r\n");
    if (starts_with_secret(target, server_->one_time_secret)) {
      server_->one_time_secret.clear();
      return send({303, ""}, fmt::format("Location: {}\r\n", server_->secret));
    }
    if (!starts_with_secret(target, server_->secret)) return send({404, "Use the address that view has printed.\n"});
    knows_secret_ = true;
    work(target.substr(server_->secret.size()));
  }

  void work(std::string target) {
    // The client has nothing more to say, so this ends when it leaves.
    socket_.async_wait(tcp::socket::wait_read, [weak = weak_from_this()](const ErrorCode& /*error*/) {
      if (const auto self = weak.lock()) self->stop_.request_stop();
    });
    asio::post(server_->worker, [self = shared_from_this(), target = std::move(target)]() mutable {
      Answer answer;
      try {
        answer = self->server_->handler(target, self->stop_.get_token());
      } catch (const std::exception& failure) {
        answer = {500, failure.what()};
      }
      // The connection must also be destroyed on the thread that owns its socket.
      asio::io_context& context = self->server_->context;
      asio::post(context, [self = std::move(self), answer = std::move(answer)] { self->send(answer); });
    });
  }

  void send(const Answer& answer, std::string_view more_headers = {}) {
    response_ = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}; charset=utf-8\r\nContent-Length: {}\r\nConnection: close\r\n"
        "Cache-Control: no-store\r\nReferrer-Policy: no-referrer\r\nX-Content-Type-Options: nosniff\r\n"
        "X-Frame-Options: DENY\r\n{}\r\n{}",
        answer.status, std::string{http::obsolete_reason(static_cast<http::status>(answer.status))}, answer.type,
        answer.body.size(), more_headers, answer.body);
    asio::async_write(socket_, asio::buffer(response_), [self = shared_from_this()](const ErrorCode&, std::size_t) {});
  }

  PrivateServer::Impl* server_;
  tcp::socket socket_;
  asio::steady_timer deadline_;
  std::string request_, response_;
  std::stop_source stop_;
  bool knows_secret_ = false;
};

/// Ends one connection if there are too many: the oldest stranger's, or else the oldest.
void make_room(std::list<std::weak_ptr<Connection>>& connections) {
  std::erase_if(connections, [](const auto& connection) { return connection.expired(); });
  if (connections.size() < most_connections) return;
  auto victim = std::ranges::find_if(connections, [](const auto& one) { return !one.lock()->knows_secret(); });
  if (victim == connections.end()) victim = connections.begin();
  victim->lock()->close();
  connections.erase(victim);
}

}  // namespace

void PrivateServer::Impl::accept() {
  acceptor.async_accept([this](const ErrorCode& error, tcp::socket socket) {
    if (error) {
      // Such as a lack of descriptors, which trying again at once would not cure.
      pause.expires_after(std::chrono::milliseconds{100});
      return pause.async_wait([this](const ErrorCode& /*error*/) { accept(); });
    }
    make_room(connections);
    const auto connection = std::make_shared<Connection>(*this, std::move(socket));
    connections.push_back(connection);
    connection->start();
    accept();
  });
}

PrivateServer::PrivateServer(std::uint16_t port) : impl_{std::make_unique<Impl>()} {
  try {
    impl_->acceptor = tcp::acceptor{impl_->context, {asio::ip::address_v4::loopback(), port}};
    impl_->port = impl_->acceptor.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    throw Error{fmt::format("cannot listen on 127.0.0.1:{}: {}", port, error.code().message())};
  }
  // A browser that we start must not keep the port when we have ended.
  ::fcntl(impl_->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
}

PrivateServer::~PrivateServer() = default;

std::string PrivateServer::address() const { return fmt::format("http://127.0.0.1:{}{}", impl_->port, impl_->secret); }

std::string PrivateServer::one_time_address() {
  return fmt::format("http://127.0.0.1:{}{}", impl_->port, impl_->one_time_secret = secret_path());
}

void PrivateServer::run(Handler handler) {
  impl_->handler = std::move(handler);
  impl_->accept();
  impl_->context.run();
}

}  // namespace tracebraid::tools
