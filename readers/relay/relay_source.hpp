#pragma once

#include <chrono>
#include <functional>
#include <tracebraid/live.hpp>

#include "readers/relay/connection.hpp"

namespace tracebraid::relay {

using Connect = std::function<std::unique_ptr<Connection>(const std::string& host, const std::string& port)>;

/// How long to wait before asking again. The relay never tells by itself that there is more.
struct Periods {
  std::chrono::milliseconds packets{20};
  std::chrono::milliseconds sessions{500};
};

/// Follows the session at `net://RELAY[:PORT]/host/HOST/SESSION`. Throws `Error` if it is not there.
std::unique_ptr<LiveSource> open_session(const std::string& address, const Connect& connect = connect_by_tcp,
                                         Periods periods = {});

}  // namespace tracebraid::relay
