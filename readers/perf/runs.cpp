#include "readers/perf/runs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/error.hpp>
#include <utility>

#include "engine/support/limits.hpp"

namespace tracebraid::perf {

RunSorter::Cpu& RunSorter::cpu_at(std::optional<unsigned> cpu) {
  const std::size_t index = cpu ? std::size_t{*cpu} + 1 : 0;
  if (index >= cpus_.size()) cpus_.resize(index + 1);
  return cpus_[index];
}

RunSorter::Run& RunSorter::choose_run(Cpu& cpu, bool is_known, Time time) {
  // Without CPU numbers the file is a patchwork of all CPUs' buffers, and staying in one run keeps each patch whole.
  if (is_known || cpu.runs.empty() || cpu.runs[cpu.current].last > time) {
    const auto fitting = std::ranges::find_if(cpu.runs, [time](const Run& run) { return run.last <= time; });
    cpu.current = static_cast<std::size_t>(fitting - cpu.runs.begin());
    if (cpu.current >= limits::disorder.most) throw Error{"its samples are " + limits::disorder.exceeded()};
    if (cpu.current == cpu.runs.size()) cpu.runs.emplace_back();
  }
  return cpu.runs[cpu.current];
}

void RunSorter::add_sample(std::optional<unsigned> cpu_number, Time time, std::uint32_t file, Stretch record) {
  constexpr std::uint64_t block_bytes = 512U << 10;
  Cpu& cpu = cpu_at(cpu_number);
  if (cpu.runs.empty() && early_damage_) cpu.gaps.push_back(*early_damage_);
  for (; cpu.closed_gaps < cpu.gaps.size(); ++cpu.closed_gaps)
    cpu.gaps[cpu.closed_gaps].end = std::max(time, cpu.gaps[cpu.closed_gaps].begin);
  cpu.greatest = std::max(cpu.greatest, time);

  Run& run = choose_run(cpu, cpu_number.has_value(), time);
  run.last = time;
  if (run.blocks.empty() || run.blocks.back().size_bytes >= block_bytes || run.blocks.back().file != file) {
    run.blocks.push_back({file, record.offset_bytes, 0, time, time, stretches_.size()});
    stretches_.emplace_back();
  }
  BlockInfo& block = run.blocks.back();
  block.end = time;
  auto& stretches = stretches_[block.token];
  // Other kinds of record between two samples of a block are cheaper to read and skip than to avoid.
  const std::uint64_t between =
      stretches.empty() ? 0 : record.offset_bytes - (stretches.back().offset_bytes + stretches.back().size_bytes);
  if (std::exchange(last_token_, block.token) == block.token && between < 4096) {
    record.size_bytes += between;
    stretches.back().size_bytes += record.size_bytes;
  } else {
    stretches.push_back(record);
  }
  block.size_bytes += record.size_bytes;
}

void RunSorter::add_gap(Gap gap) {
  Cpu& cpu = cpu_at(gap.cpu);
  if (cpu.greatest != earliest) gap.begin = cpu.greatest + Time{1};
  cpu.gaps.push_back(std::move(gap));
}

void RunSorter::add_damage(const Gap& gap) {
  last_token_ = ~std::uint64_t{0};
  if (!early_damage_) early_damage_ = gap;
  for (Cpu& cpu : cpus_) {
    const bool is_in_damage = cpu.closed_gaps < cpu.gaps.size() && cpu.gaps.back().damaged();
    if (!cpu.runs.empty() && !is_in_damage) cpu.gaps.emplace_back(gap).begin = cpu.greatest + Time{1};
  }
}

std::vector<std::vector<Stretch>> RunSorter::finish(const std::vector<std::filesystem::path>& files, Trace& trace) && {
  for (std::size_t index = 0; index < cpus_.size(); ++index) {
    Cpu& cpu = cpus_[index];
    if (cpu.runs.empty() && !cpu.gaps.empty()) cpu.runs.emplace_back();
    for (std::size_t run = 0; run < cpu.runs.size(); ++run) {
      Tracefile& tracefile = trace.tracefiles.emplace_back();
      if (index != 0) tracefile.cpu = static_cast<unsigned>(index - 1);
      tracefile.name =
          (index == 0 ? "samples" : fmt::format("cpu{}", index - 1)) + (run == 0 ? "" : fmt::format("+{}", run));
      tracefile.files = files;
      tracefile.blocks = std::move(cpu.runs[run].blocks);
      tracefile.losses = std::exchange(cpu.gaps, {});
    }
  }
  if (trace.tracefiles.empty() && early_damage_) trace.damage.push_back(*early_damage_);
  return std::move(stretches_);
}

}  // namespace tracebraid::perf
