#include "tools/view/questions.hpp"

#include <charconv>
#include <tracebraid/text.hpp>

#include "tools/timeline/explain.hpp"

namespace tracebraid::tools {
namespace {

// What bounds the work for one question, and the size of its answer.
constexpr std::size_t most_asked_rows = 256;
constexpr std::uint64_t most_bytes_for_boxes = 32U << 20;
constexpr std::uint64_t most_bytes_for_choice = 256U << 20;
constexpr std::uint64_t buckets_in_answer = 1024;
constexpr timeline::Budget answer_budget{20'000};

struct Question {
  std::string topic;
  TimeRange range;
  std::vector<timeline::RowId> rows{};
};

std::optional<std::int64_t> number_between(std::string_view text, std::int64_t least, std::int64_t most) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const bool is_valid = error == std::errc{} && end == text.end() && number >= least && number <= most;
  return is_valid ? std::optional{number} : std::nullopt;
}

std::optional<Question> parse_question(const timeline::Timeline& timeline, std::string_view target) {
  const std::vector<std::string> words = split(target, "/,");
  if (words.size() < 4 || words.size() > 3 + most_asked_rows) return std::nullopt;
  const auto begin = number_between(words[1], 0, INT64_MAX);
  const auto end = number_between(words[2], begin.value_or(0), INT64_MAX);
  if (!begin || !end) return std::nullopt;
  const auto moment = [origin = timeline.origin(), whole = timeline.range()](std::int64_t offset) {
    return origin + std::clamp(Time{offset}, whole.begin - origin, whole.end - origin);
  };
  Question question{words[0], {moment(*begin), moment(*end)}};
  for (const std::string& word : std::span{words}.subspan(3)) {
    const auto row = number_between(word, 0, std::ssize(timeline.rows().all()) - 1);
    if (!row) return std::nullopt;
    if (std::ranges::count(question.rows, *row) == 0) question.rows.push_back(static_cast<timeline::RowId>(*row));
  }
  return question;
}

void write_boxes(JsonWriter& json, const timeline::Timeline& timeline, const Question& question,
                 const std::stop_token& stop) {
  const Time resolution = timeline::resolution_for(question.range, buckets_in_answer);
  timeline::Excerpt excerpt =
      timeline::bytes_in(timeline.traces(), question.range) <= most_bytes_for_boxes
          ? timeline.replay(question.range, question.rows, resolution, stop)
          : timeline.cut(question.range, question.rows, [resolution](std::size_t /*boxes*/) { return resolution; });
  for (auto& lanes : excerpt.lanes.values) lanes->fit(answer_budget);
  write_excerpt(json, timeline, excerpt);
}

}  // namespace

std::string served_timeline(const timeline::Timeline& timeline) {
  constexpr std::size_t first_rows = 28;
  std::string text;
  JsonWriter json{text};
  std::vector<timeline::RowId> rows = timeline.rows().shown();
  timeline.write_outline(json.begin_object().member("isServed", true), rows);
  rows.resize(std::min(rows.size(), first_rows));
  json.key("firstRows").array(rows);
  write_boxes(json.key("whole"), timeline, {"", timeline.range(), rows}, {});
  json.end_object();
  return text;
}

Answer answer_question(const timeline::Timeline& timeline, std::string_view target, const std::stop_token& stop) {
  const std::optional<Question> question = parse_question(timeline, target);
  if (!question || (question->topic != "boxes" && question->topic != "path" && question->topic != "events"))
    return {404, "There is nothing at this address.\n"};
  if (stop.stop_requested()) return {503, "Nobody waits for the answer.\n"};

  Answer answer{200, "", "application/json"};
  JsonWriter json{answer.body};
  if (question->topic == "boxes") {
    write_boxes(json, timeline, *question, stop);
  } else if (timeline::bytes_in(timeline.traces(), question->range) > most_bytes_for_choice) {
    return {413, "It is too long to follow here.\n"};
  } else if (question->topic == "path") {
    write_critical_path(json, timeline, question->rows.front(), question->range, stop);
  } else {
    write_events(json, timeline, question->rows.front(), question->range, stop);
  }
  return answer;
}

}  // namespace tracebraid::tools
