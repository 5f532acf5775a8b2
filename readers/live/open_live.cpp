#include <sys/stat.h>
#include <unistd.h>

#include <tracebraid/error.hpp>
#include <tracebraid/open_live.hpp>

#include "readers/common/pipe.hpp"
#include "readers/live/sources.hpp"
#include "readers/relay/relay_source.hpp"

namespace tracebraid {
namespace {

class RecordedSource final : public LiveSource {
 public:
  explicit RecordedSource(TraceSet traces) : traces_{std::move(traces)} {}

  Progress wait(const Request& request) override { return live::whole_recording(traces_, request); }
  [[nodiscard]] std::optional<std::string> saved_ending() const override { return std::nullopt; }
  [[nodiscard]] std::uint64_t save(const std::filesystem::path& /*path*/) const override {
    throw UsageError{"a recording is saved already"};
  }

 private:
  TraceSet traces_;
};

}  // namespace

LiveSource::Progress live::whole_recording(TraceSet traces, const LiveOptions& options) {
  // Without intervals, nothing needs the span, which costs some decoding.
  const auto span = options.every ? traces.span() : std::nullopt;
  return {.traces = std::move(traces), .complete = span, .has_ended = true};
}

bool is_relay_address(const std::string& source) {
  return source.starts_with("net://") || source.starts_with("net4://") || source.starts_with("net6://");
}

bool is_live_source(const std::string& source) {
  struct stat input{};
  if (source == "-") return ::fstat(STDIN_FILENO, &input) == 0 && (!S_ISREG(input.st_mode) || input.st_size == 0);
  return is_relay_address(source) || is_pipe(source);
}

std::unique_ptr<LiveSource> open_live(const std::string& source, const OpenOptions& options) {
  if (!is_relay_address(source) && !is_pipe(source)) return std::make_unique<RecordedSource>(open({source}, options));
  if (!options.shifts.empty()) throw UsageError{"the clock of a live source cannot be moved"};
  return is_relay_address(source) ? relay::open_session(source) : live::open_pipe(source, options);
}

}  // namespace tracebraid
