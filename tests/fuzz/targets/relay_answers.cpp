#include <tracebraid/error.hpp>

#include "readers/relay/relay_source.hpp"
#include "tests/fuzz/targets/support.hpp"
#include "tests/fuzz/targets/targets.hpp"

namespace tracebraid::fuzz {
namespace {

/// Gives the same bytes whatever it is asked, and uses no socket.
class ScriptedConnection final : public relay::Connection {
 public:
  explicit ScriptedConnection(std::string_view answers) : answers_{answers} {}

  void send(std::string_view /*bytes*/) override {}
  std::string receive(std::uint64_t size_bytes) override {
    if (size_bytes > answers_.size()) throw Error{"the script has ended"};
    return std::string{std::exchange(answers_, answers_.substr(size_bytes)).substr(0, size_bytes)};
  }

 private:
  std::string_view answers_;
};

}  // namespace

void relay_answers(const std::string& input) {
  using namespace std::chrono_literals;
  const std::size_t line_end = input.find('\n');
  if (line_end == std::string::npos) return;
  const auto connect = [&](const std::string& /*host*/, const std::string& /*port*/) {
    return std::make_unique<ScriptedConnection>(std::string_view{input}.substr(line_end + 1));
  };
  // With these, what it asks does not depend on the wall clock.
  constexpr relay::Periods periods{.packets = 0ms, .sessions = 24h};
  std::unique_ptr<LiveSource> source;
  if (!attempt([&] { source = relay::open_session("net://" + input.substr(0, line_end), connect, periods); })) return;
  LivePass pass{*source, all_hooks(), reading_pass, {.every = 4s, .keep = 2s}};
  constexpr int most_intervals = 8;
  for (int count = 0; count < most_intervals && pass.next();) ++count;
}

}  // namespace tracebraid::fuzz
