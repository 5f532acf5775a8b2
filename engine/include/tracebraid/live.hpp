#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <tracebraid/pass.hpp>

#pragma GCC visibility push(default)

/// Answers while a system is still being recorded. `open_live` makes a source, and a `LivePass` follows it.
namespace tracebraid {

struct LiveOptions {
  /// The length of an interval, on the trace's clock. Without it, each takes all that has come.
  std::optional<Time> every{};
  Time keep = std::chrono::seconds{10};  ///< How far before an interval blame and paths can look.
  std::stop_token stop{};                ///< A request ends the source. The last interval is then shorter.
  /// Events that come after their interval get a pass of their own, whose results are dropped: for hooks that write
  /// each event out.
  bool delivers_late_events = false;
};

/// A recording that grows. At any moment, its latest part is an ordinary `TraceSet`.
class LiveSource {
 public:
  struct Request : LiveOptions {
    Time answered = earliest;   ///< All up to here has been answered, so an event up to here is late.
    Time wanted = earliest;     ///< The caller can do nothing before the source is complete up to here.
    Time keep_from = earliest;  ///< What is older may go.
  };
  struct Progress {
    TraceSet traces{};
    /// From the source's first event to the time up to which nothing more will come. Nothing before the first event.
    std::optional<TimeRange> complete{};
    Time kept_since = earliest;      ///< `traces` hold all events from here on.
    std::optional<TraceSet> late{};  ///< The new blocks that hold late events.
    bool is_full = false;            ///< It holds as much as it may of what is not answered.
    bool has_ended = false;          ///< A failure ends it too, and is damage in `traces`.
  };

  virtual ~LiveSource() = default;

  /// Waits until there is more, or the end. That need not be all that is wanted. Earlier traces can then not be read.
  virtual Progress wait(const Request& request) = 0;
  /// The ending of the name that `save` should be given, such as ".txt". Nothing if it cannot save.
  [[nodiscard]] virtual std::optional<std::string> saved_ending() const = 0;
  /// Writes all that it keeps as one trace, at a path that does not exist yet. Returns its size in bytes.
  virtual std::uint64_t save(const std::filesystem::path& path) const = 0;
};

/// Runs the ordinary pass over each interval of a source in turn.
///
/// Hooks are built anew for each, so their figures start anew and they meet the event types that have appeared. State
/// goes on through `Setup::hand_over`. A hook that hands nothing over, but subscribes with `unfiltered`, is shown the
/// kept time before each interval.
class LivePass {
 public:
  /// Asked for each interval. The pass must have no range. Its limit counts over all intervals.
  using MakePass = std::function<Pass(const TraceSet&)>;

  /// The source and the registry must outlive it. Throws `UsageError` for options that make no sense.
  LivePass(LiveSource& source, const Registry& registry, MakePass make_pass, LiveOptions options = {});
  LivePass(const LivePass&) = delete;
  LivePass& operator=(const LivePass&) = delete;
  ~LivePass();

  /// Waits for the next interval, and returns its results; nothing after the last. Throws as `run` does.
  std::optional<Results> next();

  // These concern the interval that `next` has just returned.

  [[nodiscard]] TimeRange range() const;
  [[nodiscard]] const TraceSet& traces() const;
  /// Runs other hooks over it, from the state in which it began.
  [[nodiscard]] Results look_again(const Registry& registry, Pass pass) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
