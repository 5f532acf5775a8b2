#pragma once

#include <array>
#include <string>
#include <string_view>

#include "tools/shared/fields/appender.hpp"
#include "tools/shared/fields/current_thread.hpp"

/// `--with-thread`. The state moves on while events wait to be rendered, so each one's thread is spelt out as it comes.
namespace tracebraid::tools {

class ThreadSpeller {
 public:
  ThreadSpeller(const Setup& setup, const std::string& format);

  /// Appends what goes at the end of the event's line, and a zero byte.
  void spell(const Event& event, std::string& texts);

 private:
  /// The text of a thread that was seen lately.
  struct Spelt {
    const kernel::Thread* thread = nullptr;
    std::uint64_t identity_changes = 0;
    std::string text;
  };

  CurrentThread current_;
  std::string (*spell_)(const std::optional<ThreadIdentity>&);
  std::array<Spelt, 64> recent_;
};

/// Ends lines, with their threads if there are any.
class LineEnds {
 public:
  /// `threads` is what `ThreadSpeller` has appended. `end` comes after the thread.
  LineEnds(std::string_view threads, std::string_view end) : threads_{threads}, end_{end} {}

  void write(Appender& out) {
    if (!threads_.empty()) {
      const std::string_view thread = threads_.substr(0, threads_.find('\0'));
      out += thread;
      threads_.remove_prefix(thread.size() + 1);
    }
    out += end_;
  }

 private:
  std::string_view threads_;
  Literal end_;
};

}  // namespace tracebraid::tools
