#include "tools/command/signals.hpp"

#include <fmt/core.h>

#include <csignal>
#include <mutex>
#include <random>
#include <set>
#include <thread>
#include <tracebraid/open.hpp>

namespace tracebraid::tools {
namespace {

struct Scraps {
  std::mutex mutex;
  std::set<std::filesystem::path> paths;
};

Scraps& scraps() {
  static Scraps all;
  return all;
}

void wait_and_die(sigset_t signals) {
  int signal = 0;
  sigwait(&signals, &signal);
  remove_temporary_folders();
  const std::scoped_lock lock{scraps().mutex};
  std::error_code ignored;
  for (const auto& path : scraps().paths) std::filesystem::remove(path, ignored);
  // Dying of the signal itself tells the shell what happened.
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  static_cast<void>(std::raise(signal));
}

}  // namespace

void handle_signals() {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current{};
    sigaction(signal, nullptr, &current);
    if (current.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread{wait_and_die, signals}.detach();
}

Scrap::Scrap(const std::filesystem::path& target) {
  // Random, because other machines may be writing to the same folder.
  std::random_device random;
  path_ = target.parent_path() / fmt::format(".tracebraid-{:08x}{:08x}", random(), random());
  const std::scoped_lock lock{scraps().mutex};
  scraps().paths.insert(path_);
}

Scrap::~Scrap() {
  const std::scoped_lock lock{scraps().mutex};
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
  scraps().paths.erase(path_);
}

}  // namespace tracebraid::tools
