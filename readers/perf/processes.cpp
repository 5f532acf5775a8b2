#include "readers/perf/processes.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <tracebraid/text.hpp>

#include "readers/common/kernel_symbols.hpp"
#include "readers/symbols/binary.hpp"
#include "readers/symbols/build_id.hpp"

namespace tracebraid::perf {
namespace {

/// Memory that no file backs, by the names that the kernel gives it.
bool is_anonymous(std::string_view path) {
  constexpr std::array starts{"//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"};
  return std::ranges::any_of(starts, [path](const char* start) { return path.starts_with(start); });
}

/// "snd_hda" for "/lib/modules/6.1/snd-hda.ko.xz", or for "[snd_hda]".
std::string kernel_module_name(std::string_view path) {
  const std::string_view file = trimmed(path.substr(path.rfind('/') + 1), "[]");
  std::string name{file.substr(0, file.find(".ko"))};
  std::ranges::replace(name, '-', '_');
  return name;
}

symbols::KernelIdentity completed(symbols::KernelIdentity kernel, const Recording& recording) {
  if (const auto id = recording.build_ids.find(std::string{symbols::kernel_module}); id != recording.build_ids.end())
    kernel.build_id = id->second;
  if (recording.read_symbols) kernel.symbols = kernel_symbols(recording.read_symbols);
  return kernel;
}

}  // namespace

void MappingLog::add(std::uint64_t time, std::string_view bytes, ByteOrder order) {
  const auto type = record::number_at<std::uint32_t>(bytes, 0, order);
  const auto flags = record::number_at<std::uint16_t>(bytes, 4, order);
  const auto id_at = [&](std::size_t at) {
    return static_cast<std::int32_t>(record::number_at<std::uint32_t>(bytes, at, order));
  };
  if (type == record::comm) {
    if ((flags & PERF_RECORD_MISC_COMM_EXEC) != 0) changes_.push_back({Change::Kind::exec, time, id_at(8)});
  } else if (type != record::fork) {
    add_mapping(time, bytes, order);
  } else if (id_at(8) != id_at(12) && id_at(8) == id_at(16) && (flags & PERF_RECORD_MISC_FORK_EXEC) == 0) {
    // Without that flag, which marks perf's listing of the processes that were there before it.
    changes_.push_back({Change::Kind::fork, time, id_at(8), id_at(12)});
  }
}

void MappingLog::add_mapping(std::uint64_t time, std::string_view bytes, ByteOrder order) {
  constexpr std::size_t most_id_bytes = 20;
  const auto word_at = [&](std::size_t offset) { return record::number_at<std::uint64_t>(bytes, offset, order); };
  const bool has_identity = record::number_at<std::uint32_t>(bytes, 0, order) == record::mmap2;
  const auto flags = record::number_at<std::uint16_t>(bytes, 4, order);
  const std::size_t path_offset = has_identity ? 72 : 40;
  if (bytes.size() <= path_offset) throw DecodeError{"a record is shorter than its parts"};
  Change change{.kind = Change::Kind::mapping,
                .time = time,
                .pid = static_cast<std::int32_t>(load<std::uint32_t>(&bytes[8], order)),
                .begin = word_at(16),
                .end = word_at(16) + word_at(24),
                .offset = word_at(32),
                .file = {std::string{before_zero(bytes.substr(path_offset))}}};
  if (has_identity && (flags & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
    const std::size_t size = std::min<std::size_t>(static_cast<std::uint8_t>(bytes[40]), most_id_bytes);
    change.file.build_id = symbols::build_id_text(bytes.substr(44, size));
  } else if (has_identity) {
    change.file.inode = word_at(48);
    change.file.generation = word_at(56);
  }
  const unsigned mode = flags & PERF_RECORD_MISC_CPUMODE_MASK;
  if (mode == PERF_RECORD_MISC_KERNEL && change.file.path.starts_with(symbols::kernel_module)) {
    kernel_.build_id = change.file.build_id;
    kernel_.anchor = change.file.path.substr(symbols::kernel_module.size());
    kernel_.anchor_address = kernel_.anchor.empty() ? 0 : change.offset;
  } else if (mode == PERF_RECORD_MISC_KERNEL) {
    kernel_.modules[kernel_module_name(change.file.path)] = {change.begin, change.end - 1};
  } else if (mode == PERF_RECORD_MISC_USER) {
    changes_.push_back(std::move(change));
  }
}

Processes::Processes(MappingLog log, const Recording& recording, const Trace& trace, const OpenOptions& options)
    : changes_{std::move(log.changes_)},
      build_ids_{recording.build_ids},
      search_{trace, options},
      kernel_{completed(std::move(log.kernel_), recording), search_, options} {}

void Processes::follow_mapping(const MappingLog::Change& change, Followed& followed) const {
  const bool is_generated = is_anonymous(change.file.path);
  symbols::FileIdentity file =
      is_generated ? symbols::FileIdentity{.path = {}, .inode = static_cast<std::uint64_t>(change.pid)} : change.file;
  if (const auto id = build_ids_.find(file.path); file.build_id.empty() && id != build_ids_.end())
    file.build_id = id->second;
  if (constexpr std::string_view mark = " (deleted)"; file.path.ends_with(mark))
    file.path.resize(file.path.size() - mark.size());
  if (!file.build_id.empty() && !is_generated) file.inode = file.generation = 0;
  auto& code = followed.codes[file];
  if (!code) code = is_generated ? symbols::generated_code(change.pid, search_) : symbols::binary_code(file, search_);
  followed.spaces.add_mapping(
      change.pid, {change.time, change.begin, change.end, is_generated ? change.begin : change.offset, code.get()});
}

const Processes::Followed& Processes::followed() const {
  return *followed_.get([this] {
    using Change = MappingLog::Change;
    std::vector<const Change*> in_order;
    for (const Change& change : changes_) in_order.push_back(&change);
    std::ranges::stable_sort(in_order, {}, &Change::time);
    auto followed = std::make_unique<Followed>();
    for (const Change* change : in_order) {
      if (change->kind == Change::Kind::mapping) follow_mapping(*change, *followed);
      if (change->kind == Change::Kind::fork) followed->spaces.add_fork(change->time, change->pid, change->parent_pid);
      if (change->kind == Change::Kind::exec) followed->spaces.add_exec(change->time, change->pid);
    }
    return followed;
  });
}

}  // namespace tracebraid::perf
