#include <fmt/core.h>

#include "tools/timeline/timeline.hpp"

namespace tracebraid::timeline {
namespace {

/// What the page says of a box: its name, some more words, the row of another thread, and a CPU to end the name with.
struct Label {
  std::string name{};
  std::string more{};
  std::optional<RowId> thread{};
  std::optional<std::int64_t> cpu{};
};

std::string name_in(const std::string* name) { return name != nullptr ? shown_text(*name) : ""; }

Label slice_label(const Rows& rows, Owner thread, const Box& box) {
  const auto status = static_cast<kernel::Status>(box.detail.value);
  Label label{rows.name_of_thread(thread, box.begin)};
  if (thread.id <= 0) return label;
  label.thread = rows.thread(thread, box.begin);
  if (status != kernel::Status::running && status != kernel::Status::unknown)
    label.more = fmt::format("then {}", status == kernel::Status::runnable ? "preempted" : to_string(status));
  return label;
}

Label state_label(const Rows& rows, Owner waker, kernel::Status status, const Box& box) {
  const Detail& detail = box.detail;
  if (status == kernel::Status::running || status == kernel::Status::runnable) {
    if (detail.value == nobody) return {status == kernel::Status::running ? "running" : "waiting for a CPU"};
    return {.name = status == kernel::Status::running ? "running on" : "waiting for", .cpu = detail.value};
  }
  Label label{std::string{to_string(status)}};
  if (detail.name) label.name += " in " + name_in(detail.name.get());
  const auto cause = static_cast<kernel::WakeCause>(detail.value);
  if (waker.id != nobody) {
    label.thread = rows.thread(waker, box.end);
    label.more = "woken by " + rows.name_of_thread(waker, box.end);
  } else if (cause != kernel::WakeCause::unknown) {
    label.more = fmt::format("woken by {} {}", cause == kernel::WakeCause::interrupt ? "an" : "a", to_string(cause));
    if (cause == kernel::WakeCause::network) label.more = "woken by the network";
    if (detail.second_name != nullptr) label.more += fmt::format(" ({})", name_in(detail.second_name));
  }
  return label;
}

Label call_label(const Detail& detail) {
  Label label{name_in(detail.name.get()), name_in(detail.second_name)};
  if (detail.value == no_result) return label;
  label.more += fmt::format("{}returned {}", label.more.empty() ? "" : ", ", detail.value);
  return label;
}

/// Many boxes have the same label, so each is written once.
class Labels {
 public:
  explicit Labels(const Rows& rows) : rows_{&rows} {}

  std::int64_t number_of(LaneKind kind, const LaneKey& lane, const Box& box) {
    // Of merged boxes that took no time, none is the longest.
    if (box.count > 1 && box.longest == Time{}) return 0;
    const Detail& detail = box.detail;
    const Owner other{lane.first.host, detail.tid};
    const auto row =
        detail.tid > 0 ? rows_->thread(other, kind == LaneKind::slices ? box.begin : box.end) : std::nullopt;
    const auto text = [](const std::string* name) { return name != nullptr ? *name : std::string_view{}; };
    const auto [entry, is_new] = numbers_.try_emplace(
        {kind, lane.second, text(detail.name.get()), text(detail.second_name), detail.value, detail.tid, row},
        std::ssize(all_));
    if (is_new) all_.push_back(label_of(kind, lane.second, other, box));
    return entry->second;
  }

  void write(JsonWriter& json) const {
    json.begin_array();
    for (const Label& label : all_) {
      json.begin_array().value(label.name).value(label.more);
      if (label.thread || label.cpu) json.value(label.thread).value(label.cpu);
      json.end_array();
    }
    json.end_array();
  }

 private:
  using Key = std::tuple<LaneKind, std::uint8_t, std::string_view, std::string_view, std::int64_t, std::int32_t,
                         std::optional<RowId>>;

  [[nodiscard]] Label label_of(LaneKind kind, std::uint8_t layer, Owner other, const Box& box) const {
    if (kind == LaneKind::slices) return slice_label(*rows_, other, box);
    if (kind == LaneKind::states) return state_label(*rows_, other, static_cast<kernel::Status>(layer), box);
    if (kind == LaneKind::calls) return call_label(box.detail);
    Label label{name_in(box.detail.name.get())};
    if (kind == LaneKind::interrupts)
      label.more = fmt::format("{} {}", layer == 0 ? "interrupt" : "soft interrupt", box.detail.value);
    return label;
  }

  const Rows* rows_;
  absl::flat_hash_map<Key, std::int64_t> numbers_;
  std::vector<Label> all_{Label{}};
};

/// Each box is its distance from the beginning of the one before, its length and its label. A merged one has the
/// complement of its label instead, and then its count and the time that it covers.
void write_lane(JsonWriter& json, const Timeline& timeline, RowId id, LaneKind kind, const LaneKey& lane,
                std::span<const Box> boxes, Labels& labels) {
  json.begin_array().value(id).value(static_cast<int>(kind)).value(lane.second).begin_array();
  Time previous = timeline.origin();
  if (!is_of_cpu(kind)) boxes = timeline.rows().own_boxes(id, boxes);
  for (const Box& box : boxes) {
    json.value((box.begin - std::exchange(previous, box.begin)).count()).value((box.end - box.begin).count());
    const std::int64_t label = labels.number_of(kind, lane, box);
    if (box.count == 1) {
      json.value(label);
    } else {
      json.value(~label).value(box.count).value(box.covered.count());
    }
  }
  json.end_array().end_array();
}

}  // namespace

void write_excerpt(JsonWriter& json, const Timeline& timeline, const Excerpt& excerpt) {
  json.begin_object().member("begin", (excerpt.range.begin - timeline.origin()).count());
  json.member("end", (excerpt.range.end - timeline.origin()).count()).key("resolutions").begin_array();
  for (const auto& lanes : excerpt.lanes.values)
    json.value(lanes ? std::optional{lanes->merged_below().count()} : std::nullopt);
  json.end_array().key("lanes").begin_array();
  Labels labels{timeline.rows()};
  for (const RowId id : excerpt.rows) {
    const TimelineRow& row = timeline.rows().all()[id];
    for (const LaneKind kind : lane_kinds) {
      if (is_of_cpu(kind) != row.is_cpu || !excerpt.lanes[kind]) continue;
      for (std::uint8_t layer = 0; layer < most_layers; ++layer) {
        const std::span<const Box> boxes = excerpt.lanes[kind]->boxes({row.owner, layer});
        if (!boxes.empty()) write_lane(json, timeline, id, kind, {row.owner, layer}, boxes, labels);
      }
    }
  }
  labels.write(json.end_array().key("labels"));
  json.end_object();
}

}  // namespace tracebraid::timeline
