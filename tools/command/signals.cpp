#include "tools/command/signals.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/text.hpp>
#include <vector>

#include "tools/command/command.hpp"

namespace tracebraid::tools {
namespace {

struct Suspect {
  std::string library;
  std::string line;
};

/// Filled while plugins are loaded, before any of them runs on another thread.
std::vector<Suspect>& suspects() {
  static std::vector<Suspect> all;
  return all;
}

void write_error(std::string_view text) {
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), text.size());
}

struct Interruptible {
  std::mutex mutex;
  std::stop_source stop{std::nostopstate};
};

/// Never destroyed, since a signal may come while the process exits.
Interruptible& interruptible() {
  static auto& one = *new Interruptible;
  return one;
}

bool request_stop() {
  const std::scoped_lock lock{interruptible().mutex};
  return interruptible().stop.request_stop();
}

void wait_and_die(sigset_t signals) {
  int signal = 0;
  sigwait(&signals, &signal);
  if (request_stop()) sigwait(&signals, &signal);
  remove_temporary_paths();
  // Dying of the signal itself tells the shell what happened.
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  static_cast<void>(std::raise(signal));
}

void name_suspect_on_stack() {
  std::array<void*, 64> frames{};
  const int count = ::backtrace(frames.data(), frames.size());
  for (int index = 0; index < count; ++index) {
    Dl_info place{};
    if (::dladdr(frames[index], &place) == 0) continue;
    for (const Suspect& suspect : suspects()) {
      if (suspect.library != place.dli_fname) continue;
      write_error(suspect.line);
      return;
    }
  }
}

/// Little of this is safe in a signal handler, but the process is lost anyway. The alarm ends it if a lock is held.
void explain_and_die(int signal) {
  ::alarm(5);
  name_suspect_on_stack();
  remove_temporary_paths();
  static_cast<void>(std::raise(signal));
}

/// oneTBB's workers start each other, and nothing can catch what one throws when the system refuses a thread.
[[noreturn]] void fail_on_uncaught_exception() {
  // Several threads may get here at once. The first speaks, and the others wait for it to end the process.
  static std::mutex first;
  first.lock();
  name_suspect_on_stack();
  write_error("tracebraid: cannot go on");
  try {
    if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    write_error(": ");
    write_error(error.what());
    write_error(". If the system is short of threads or memory, try fewer with --threads");
  } catch (...) {
    write_error(": something was thrown that is not a std::exception");
  }
  write_error("\n");
  try {
    remove_temporary_paths();
  } catch (const std::bad_alloc&) {
    write_error("tracebraid: there is no memory left to remove temporary files\n");
  }
  std::_Exit(static_cast<int>(Exit::failed));
}

}  // namespace

void handle_signals() {
  std::set_terminate(fail_on_uncaught_exception);
  // Writing then fails with an error that can be reported.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current{};
    sigaction(signal, nullptr, &current);
    if (current.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  try {
    std::thread{wait_and_die, signals}.detach();
  } catch (const std::system_error& error) {
    throw Error{std::string{"the system refuses to start a thread: "} + error.what()};
  }
}

void stop_on_interrupt(const std::stop_source& stop) {
  const std::scoped_lock lock{interruptible().mutex};
  interruptible().stop = stop;
}

void explain_crashes_in(const std::filesystem::path& library, const std::string& message) {
  suspects().push_back({std::filesystem::absolute(library), "tracebraid: " + printable(message) + "\n"});
  // The first call loads the unwinder, which must not happen in the handler.
  void* frame = nullptr;
  ::backtrace(&frame, 1);
  struct sigaction action{};
  action.sa_handler = explain_and_die;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) sigaction(signal, &action, nullptr);
}

}  // namespace tracebraid::tools
