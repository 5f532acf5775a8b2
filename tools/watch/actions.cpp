#include "tools/watch/actions.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <thread>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/process.hpp"

namespace tracebraid::tools {
namespace {

constexpr std::uint64_t most_saved_traces = 100;
constexpr std::uint64_t most_saved_bytes = std::uint64_t{4} << 30;
constexpr std::size_t most_running_commands = 8;

}  // namespace

Actions::Actions(std::filesystem::path folder, std::string command)
    : folder_{std::move(folder)}, command_{std::move(command)} {
  if (folder_.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (!error && ::access(folder_.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error) throw FileError{folder_, error.message()};
}

std::filesystem::path Actions::save(Time time, const LiveSource& source, Remarks& remarks) {
  if (saved_traces_ >= most_saved_traces || saved_bytes_ >= most_saved_bytes) {
    remarks.say_once(fmt::format("--save stops at {} traces or {}, so later moments are not saved", most_saved_traces,
                                 format_bytes(most_saved_bytes)));
    return {};
  }
  const auto ending = source.saved_ending();
  if (!ending) {
    remarks.say_once(
        "--save: this input is a whole recording, so nothing is saved; --begin and --end choose its moments");
    return {};
  }
  std::filesystem::path path = folder_ / (format_seconds(time) + *ending);
  try {
    // An earlier run, perhaps after another boot, may have saved the same time.
    for (int copy = 2; std::filesystem::exists(path); ++copy)
      path = folder_ / fmt::format("{}-{}{}", format_seconds(time), copy, *ending);
    const TemporaryPath unfinished = TemporaryPath::beside(path);
    saved_bytes_ += source.save(unfinished.path());
    std::filesystem::rename(unfinished.path(), path);
  } catch (const std::runtime_error& error) {
    say(fmt::format("cannot save {}: {}", path.string(), error.what()));
    return {};
  }
  ++saved_traces_;
  return path;
}

void Actions::forget_ended_commands() {
  std::erase_if(running_, [](pid_t child) {
    int status = 0;
    if (::waitpid(child, &status, WNOHANG) == 0) return false;
    if (status != 0) say("--exec: the command failed");
    return true;
  });
}

std::filesystem::path Actions::act(const std::string& finding, Time time, const LiveSource& source, Remarks& remarks) {
  forget_ended_commands();
  if (finding.empty()) return {};
  std::filesystem::path saved = folder_.empty() ? folder_ : save(time, source, remarks);
  if (command_.empty()) return saved;
  try {
    if (running_.size() >= most_running_commands)
      throw Error{fmt::format("{} earlier ones still run", running_.size())};
    running_.push_back(
        start_program({"/bin/sh", "-c", command_}, {},
                      {"TRACEBRAID_FINDING=" + printable(finding), "TRACEBRAID_SAVED=" + saved.string()}));
  } catch (const Error& error) {
    say(fmt::format("--exec: the command is not run this time: {}", error.what()));
  }
  return saved;
}

void Actions::finish() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  for (forget_ended_commands(); !running_.empty(); forget_ended_commands()) {
    if (std::chrono::steady_clock::now() > deadline) return say("--exec: the command still runs, and is left to end");
    std::this_thread::sleep_for(5ms);
  }
}

}  // namespace tracebraid::tools
