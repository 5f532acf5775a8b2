#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

namespace tracebraid::tools {

struct Answer {
  unsigned status = 200;
  std::string body;
  std::string_view type = "text/plain";
};

/// An HTTP server for one user's browser. It listens on 127.0.0.1, and answers only under that name or `localhost`,
/// and only below a secret path. So neither another user nor a page from elsewhere gets anything out of it.
///
/// One thread does all input and output, and never waits for a client. Another makes the answers, one at a time.
class PrivateServer {
 public:
  /// Gets what follows the secret in a GET request. `stop` is requested when the client has left, or time is up.
  using Handler = std::function<Answer(std::string_view target, const std::stop_token& stop)>;

  /// With port 0, any that is free. Throws `Error` if it cannot listen.
  explicit PrivateServer(std::uint16_t port);
  ~PrivateServer();

  [[nodiscard]] std::string address() const;
  /// One that leads to `address` only once. It is for a browser's command line, which other users can read.
  [[nodiscard]] std::string one_time_address();
  /// Serves until the process ends.
  void run(Handler handler);

  struct Impl;

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace tracebraid::tools
