#pragma once

#include <fmt/core.h>

#include <tracebraid/open.hpp>
#include <tracebraid/output.hpp>

#include "tests/support/memory_trace.hpp"
#include "tests/support/scratch.hpp"
#include "tests/writers/writer.hpp"

namespace tracebraid::test {

/// Spells an event's values, each followed by a blank. CTF's sequence counts are left out.
class ValueSpeller final : public FieldVisitor {
 public:
  void integer(const FieldType& type, std::uint64_t value) override {
    if (!type.name.ends_with("_count"))
      values += type.is_signed ? fmt::format("{} ", static_cast<std::int64_t>(value)) : fmt::format("{} ", value);
  }
  void real(const FieldType& /*type*/, double value) override { values += fmt::format("{} ", value); }
  void text(const FieldType& /*type*/, std::string_view value) override { values.append(value).append(" "); }

  std::string values;
};

struct Seen {
  std::int64_t time_ns;
  int cpu;
  std::string name;
  std::string values;
};

struct Reading {
  explicit Reading(const std::filesystem::path& path, const OpenOptions& options = {}) : traces{open({path}, options)} {
    results = run_inline(traces, [this](OrderedSetup& setup) {
      setup.subscribe("*").call([this](const Event& event) {
        ValueSpeller speller;
        event.visit(Scope::payload, speller);
        events.push_back({event.time().count(), event.cpu() ? static_cast<int>(*event.cpu()) : -1,
                          std::string{event.name()}, speller.values});
      });
    });
  }

  /// "time cpu name values" for each event.
  [[nodiscard]] std::vector<std::string> lines() const {
    std::vector<std::string> all;
    for (const Seen& event : events)
      all.push_back(fmt::format("{} {} {} {}", event.time_ns, event.cpu, event.name, event.values));
    return all;
  }
  [[nodiscard]] std::string gaps() const {
    std::string text;
    for (const Gap& gap : results.gaps) text += describe(gap) + "\n";
    return text;
  }

  TraceSet traces;
  std::vector<Seen> events;
  Results results;
};

inline std::string error_opening(const std::filesystem::path& path) {
  return error_of([&path] { open({path}); });
}

/// Writes chunks of one type of event, "tick", whose one field is a 32-bit number.
inline std::vector<writers::Placement> write_ticks(const writers::Format& format, const std::filesystem::path& folder,
                                                   writers::Recipe recipe, const std::vector<writers::Chunk>& chunks) {
  recipe.types = {{.name = "tick", .parts = {{writers::Spec::Kind::natural, "n", 4}}}};
  const auto writer = format.make(folder, recipe);
  for (const writers::Chunk& chunk : chunks) writer->add(chunk);
  return writer->finish();
}

/// Ticks at these times, each holding its time.
inline writers::Chunk ticks(unsigned cpu, const std::vector<std::int64_t>& times, std::uint64_t lost_before = 0) {
  writers::Chunk chunk{cpu, {}, lost_before};
  for (const std::int64_t time : times) chunk.samples.push_back({static_cast<std::uint64_t>(time), 0, {time}});
  return chunk;
}

inline std::vector<std::int64_t> times_of(const Reading& reading) {
  std::vector<std::int64_t> times;
  for (const Seen& event : reading.events) times.push_back(event.time_ns);
  return times;
}

inline void overwrite(const std::filesystem::path& file, std::size_t offset, const std::string& bytes) {
  writers::write_file(file, writers::read_file(file).replace(offset, bytes.size(), bytes));
}

}  // namespace tracebraid::test
