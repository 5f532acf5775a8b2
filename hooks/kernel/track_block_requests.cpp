#include "hooks/kernel/tracker.hpp"

namespace tracebraid::kernel {
namespace {

struct RequestFields {
  explicit RequestFields(const Wording& wording)
      : device{wording.integer("device")}, sector{wording.integer("sector")}, count{wording.integer("count")} {}

  /// Nothing for a flush or a command, which has no sectors.
  [[nodiscard]] std::optional<std::pair<std::int64_t, std::int64_t>> place(const Event& event) const {
    if (event[count].value_or(0) == 0) return std::nullopt;
    return std::pair{event[device].value_or(0), event[sector].value_or(0)};
  }

  IntegerField device, sector, count;
};

void track_issues(const Lesson& lesson, const Wording& wording) {
  lesson.tracker.handle(lesson.setup, wording,
                        [fields = RequestFields{wording}, flags = wording.integer("flags"),
                         letters = wording.text("flags_text")](const Moment& now) {
                          constexpr std::int64_t write_flag = 1;
                          constexpr std::int64_t read_flag = 4;
                          const auto has = [&](std::int64_t flag, char letter) {
                            return (now.event[flags].value_or(0) & flag) != 0 ||
                                   now.event[letters].value_or("").find(letter) != std::string_view::npos;
                          };
                          const bool is_write = has(write_flag, 'W');
                          if (const auto place = fields.place(now.event); place && (is_write || has(read_flag, 'R')))
                            now.kernel.requests[*place] = {now.time, is_write};
                        });
}

void track_completions(const Lesson& lesson, const Wording& wording) {
  auto& completed = lesson.tracker.completed;
  lesson.tracker.handle(
      lesson.setup, wording, [&completed] { completed.block_request.reset(); },
      [&completed, fields = RequestFields{wording}](const Moment& now) {
        const auto place = fields.place(now.event);
        if (!place) return;
        const auto open = now.kernel.requests.extract(*place);
        if (!open || open.mapped().begin < now.kernel.blind_until || open.mapped().begin > now.time) return;
        completed.block_request = {&now.kernel, static_cast<std::uint64_t>(place->first), open.mapped().is_write,
                                   open.mapped().begin, now.time};
      });
}

}  // namespace

void track_block_requests(const Lesson& lesson) {
  for (const Wording& wording : lesson.wordings) {
    if (wording.phrase->fact == Fact::block_issue) track_issues(lesson, wording);
    if (wording.phrase->fact == Fact::block_complete) track_completions(lesson, wording);
  }
}

}  // namespace tracebraid::kernel
