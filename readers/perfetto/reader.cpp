#include "readers/perfetto/reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "readers/common/archive.hpp"
#include "readers/common/folder.hpp"
#include "readers/perfetto/in_turns.hpp"
#include "readers/perfetto/machine.hpp"

namespace tracebraid::perfetto {
namespace {

namespace fs = std::filesystem;

/// One reading of a file. The definitions outlast it, in case it takes a second.
class Recording {
 public:
  Recording(const File& file, std::map<std::uint32_t, Definitions>& definitions, Budget& budget)
      : path_{file.path()}, definitions_{&definitions}, store_{file.size(), budget} {
    parse_in_turns(file, [this](const ParsedBatch& batch) { add(batch); });
  }

  std::vector<Trace> finish() {
    if (machines_.empty()) machine(0);
    std::vector<Trace> traces;
    for (auto& [id, one] : machines_) std::ranges::move(one.finish(model_for(id)), std::back_inserter(traces));

    // The gaps of the CPUs say when the kernel's events are missing. For a program's, only the place is known.
    const bool has_cpu_gaps = std::ranges::all_of(traces, [](const Trace& trace) {
      return !trace.user_space && std::ranges::any_of(trace.tracefiles, [](auto& one) { return !one.losses.empty(); });
    });
    Trace& first = traces.front();
    for (Gap& gap : listed_damage_) first.damage.emplace_back(std::move(gap)).spares_events = has_cpu_gaps;
    if (damage_.count > listed_damage_.size())
      first.notes.push_back(fmt::format("Only the first {} damaged packets are listed.", listed_damage_.size()));
    if (store_.shapes.has_refused()) {
      first.notes.push_back(fmt::format("The file is {}, so further kinds of event lack their fields.",
                                        limits::perfetto_types.exceeded()));
    }
    if (machines_.size() > 1 && !definitions_->begin()->second.system.is_export())
      first.notes.emplace_back("The file holds several machines. Each one's times are those of its own clock.");
    if (std::ranges::all_of(traces, [](const Trace& trace) { return trace.types.empty(); }))
      first.notes.emplace_back(
          "The file has no ftrace events, track events or stack samples. Other data sources are not read.");
    return traces;
  }

 private:
  void add(const ParsedBatch& batch) {
    constexpr std::uint64_t most_buffer_bytes = 16 * limits::mebibyte;
    store_.count_growth(batch.inflated_bytes);
    for (const ParsedPacket& packet : batch.packets) {
      if (packet.holds == ParsedPacket::Holds::damage) {
        add_damage(packet.offset_bytes, batch.damages[packet.index]);
        continue;
      }
      store_.file_offset_bytes = packet.offset_bytes;
      try {
        machine(packet.machine).add(packet, batch);
      } catch (const std::exception&) {
        add_damage(packet.offset_bytes, packet_fault());
      }
      if (store_.buffer_bytes > most_buffer_bytes) [[unlikely]] {
        for (auto& [id, one] : machines_) one.flush();
      }
    }
  }

  void add_damage(std::uint64_t offset_bytes, const std::string& cause) {
    constexpr std::size_t most_listed = 1000;
    if (++damage_.count > limits::damaged_packets.most) throw Error{"it is " + limits::damaged_packets.exceeded()};
    damage_.last = {Gap::Kind::damaged, offset_bytes, cause};
    if (listed_damage_.size() < most_listed) listed_damage_.push_back(damage_to(path_, offset_bytes, cause));
  }

  Machine& machine(std::uint32_t id) {
    if (recent_.second == nullptr || recent_.first != id) [[unlikely]] {
      Definitions& definitions = definitions_->try_emplace(id, *store_.budget).first->second;
      const auto [entry, is_new] = machines_.try_emplace(id, definitions, store_, damage_);
      if (is_new) store_.budget->spend(limits::mebibyte / 4);
      recent_ = {id, &entry->second};
    }
    return *recent_.second;
  }

  [[nodiscard]] Trace model_for(std::uint32_t id) const {
    Trace model;
    model.path = path_;
    model.clock.identity = fs::canonical(path_);
    if (id == machines_.begin()->first) return model;
    // A program's events find their kernel by its clock. With a correction, another clock may stand beside the first.
    model.host = fmt::format("machine {}", id);
    model.clock.identity += " " + model.host;
    model.correction.emplace();
    return model;
  }

  fs::path path_;
  std::map<std::uint32_t, Definitions>* definitions_;
  Store store_;
  Damage damage_;
  std::vector<Gap> listed_damage_;
  std::map<std::uint32_t, Machine> machines_;
  std::pair<std::uint32_t, Machine*> recent_{};
};

std::vector<Trace> read_file(const fs::path& path) {
  const File file{path};
  Budget budget;
  std::map<std::uint32_t, Definitions> definitions;
  std::optional<Recording> recording{std::in_place, file, definitions, budget};
  if (std::ranges::any_of(definitions, [](const auto& entry) { return entry.second.came_late(); })) {
    // What the first reading has spent is gone with it, or else is not spent again.
    budget = {};
    recording.emplace(file, definitions, budget);
  }
  return recording->finish();
}

bool recognises(const fs::path& path) {
  const bool has_usual_name = path.extension() == ".pftrace" || path.extension() == ".perfetto-trace";
  if (!has_usual_name && first_bytes(path, 1) != "\n") return false;
  try {
    const File file{path};
    Framer framer{file};
    return framer.starts_with_packets() || (has_usual_name && !is_packed(path) && framer.has_packets_near_start());
  } catch (const Error&) {
    return false;
  }
}

void open(const std::vector<fs::path>& paths, Opened& opened) {
  for (const fs::path& path : paths)
    opened.attempt(path, [&] { std::ranges::move(read_file(path), std::back_inserter(opened.traces)); });
}

}  // namespace

constexpr Reader reader{"Perfetto's protobuf", Reader::Shape::file, recognises, open};

bool is_export(const fs::path& file) {
  if (first_bytes(file, 1) != "\n") return false;
  const File opened{file};
  Framer framer{opened};
  const std::string_view first = framer.first_packet();
  // Release 0.2.0 wrote no header. It began with the names of sequence 1, or with packets that ISA-L had compressed.
  const bool is_old = first.starts_with("\x50\x01\x68\x01\x62") || first.starts_with("\x92\x03");
  try {
    const std::string_view packed = bytes_in(first, packet::compressed_packets);
    return field_in(first, packet::export_header) || (is_old && (packed.empty() || packed.starts_with("\x78\x01")));
  } catch (const protozero::exception&) {
    return false;
  }
}

}  // namespace tracebraid::perfetto
