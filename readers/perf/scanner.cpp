#include "readers/perf/scanner.hpp"

#include <linux/perf_event.h>
#include <zstd.h>

#include "engine/support/parallel.hpp"
#include "readers/common/reader.hpp"
#include "readers/common/salvage.hpp"
#include "readers/common/temporary.hpp"
#include "readers/perf/part_scanner.hpp"

namespace tracebraid::perf {
namespace {

namespace fs = std::filesystem;

class Expander {
 public:
  Expander(const TemporaryFolder& folder, const std::string& name, std::uint64_t packed_bytes)
      : path{folder.path() / name}, unpacker_{packed_bytes}, out_{folder.create(name)} {}

  /// Throws `DecodeError` for a damaged stream.
  void add(std::string_view packed) {
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    for (bool more = true; more;) {
      ZSTD_outBuffer out{chunk_.data(), chunk_.size(), 0};
      const std::size_t status = ZSTD_decompressStream(stream_.get(), &out, &in);
      if (ZSTD_isError(status) != 0)
        throw DecodeError{std::string{"the compressed records are damaged from here on: "} + ZSTD_getErrorName(status)};
      unpacker_.write(out_, {chunk_.data(), out.pos});
      more = in.pos < in.size || out.pos == out.size;
    }
  }

  fs::path path;
  std::optional<Gap> damage;  ///< Nothing after it can be expanded.

 private:
  Unpacker unpacker_;
  std::ofstream out_;
  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(), ZSTD_freeDStream};
  std::vector<char> chunk_ = std::vector<char>(ZSTD_DStreamOutSize());
};

class Scanner {
 public:
  Scanner(Recording& recording, Trace& trace) : recording_{&recording}, trace_{&trace} {}

  void scan_file(const File& file, std::uint64_t begin, std::uint64_t end) {
    is_expanded_ = false;
    scan_records(file, begin, end);
    if (const auto expander = std::exchange(expander_, {})) {
      trace_->aliases.emplace_back(expander->path, file.path().string() + " (decompressed)");
      const File expanded{expander->path};
      is_expanded_ = true;
      scan_records(expanded, 0, expanded.size());
      // What is missing there comes after all that could be read.
      if (expander->damage) streams_.add_damage(*expander->damage);
    }
    streams_.end_file(*trace_);
  }

  Scanned finish() && {
    threads_.finish(*trace_);
    trace_->storage = temporary_;
    return {std::move(streams_).finish(*recording_, files_, *trace_), std::move(threads_), std::move(mappings_)};
  }

 private:
  /// Scans parts of the file in parallel, and takes them in order.
  ///
  /// Only a record tells where the next one starts, so each part but the first must guess. A part counts only if the
  /// one before it ends exactly at that guess. Otherwise it is scanned again: a wrong guess costs time, and nothing
  /// else.
  void scan_records(const File& file, std::uint64_t offset, std::uint64_t end) {
    constexpr std::uint64_t part_bytes = 2U << 20;
    constexpr std::uint64_t most_parts = 256;
    files_.push_back(file.path());
    PartScanner in_order{file, end, *recording_, arena_};
    // An interruption wastes the parts after it, so their number starts small.
    for (std::uint64_t count = 1; offset < end && !(expander_ && expander_->damage);) {
      const std::uint64_t first = offset;
      const auto start_of = [&](std::size_t index) { return std::min(end, first + (index * part_bytes)); };
      std::vector<Part> parts(std::min(count, (end - first + part_bytes - 1) / part_bytes));
      parallel_for_index(parts.size(), [&](std::size_t index) {
        if (index == 0) {
          parts[0] = in_order.scan(first, start_of(1));
        } else {
          PartScanner scanner{file, end, *recording_, arena_};
          parts[index] = scanner.scan(scanner.find_records(start_of(index), start_of(index + 1)), start_of(index + 1));
        }
      });
      count = std::min(16 * count, most_parts);
      for (std::size_t index = 0; index < parts.size() && count != 1; ++index) {
        Part& part = parts[index];
        if (part.begin != offset) part = in_order.scan(offset, start_of(index + 1));
        take(file, part);
        offset = part.end;
        if (part.is_interrupted) count = 1;
      }
    }
  }

  void take(const File& file, Part& part) {
    std::size_t taken = 0;
    const auto take_segments = [&](std::size_t count) {
      for (; taken < count; ++taken) {
        part.segments[taken].file = static_cast<std::uint32_t>(files_.size() - 1);
        streams_.add(part.segments[taken]);
      }
    };
    for (const Part::Aside& aside : part.asides) {
      take_segments(aside.segments_before);
      try {
        if (!aside.damage.empty()) throw DecodeError{aside.damage};
        take_record(file, aside.offset_bytes, aside.record);
      } catch (const DecodeError& error) {
        const Gap gap = damage_to(file.path(), aside.offset_bytes, error.what());
        if (expander_) {
          expander_->damage = gap;
          return;
        }
        streams_.add_damage(gap);
      }
    }
    take_segments(part.segments.size());
    for (const SampledThread& thread : part.threads) threads_.add_sample(thread);
  }

  template <class T>
  [[nodiscard]] T at(std::string_view bytes, std::size_t offset) const {
    return record::number_at<T>(bytes, offset, recording_->order);
  }
  template <class T>
  [[nodiscard]] std::optional<T> in_trailer(std::string_view bytes, std::uint64_t flag) const {
    const auto offset = recording_->find_in_trailer(bytes, flag);
    return offset ? std::optional{at<T>(bytes, *offset)} : std::nullopt;
  }
  [[nodiscard]] std::uint64_t time_of(std::string_view bytes) const {
    return in_trailer<std::uint64_t>(bytes, PERF_SAMPLE_TIME).value_or(0);
  }

  void take_record(const File& file, std::uint64_t offset, std::string_view bytes) {
    const auto type = at<std::uint32_t>(bytes, 0);
    if (type == record::lost || type == record::lost_samples) {
      take_loss(type, {.file = file.path().string(), .offset_bytes = offset}, bytes);
    } else if (type == record::comm || type == record::fork) {
      take_thread(type, bytes);
      mappings_.add(time_of(bytes), bytes, recording_->order);
    } else if (type == record::mmap || type == record::mmap2) {
      mappings_.add(time_of(bytes), bytes, recording_->order);
    } else if (type == record::compressed || type == record::compressed2) {
      if (is_expanded_) throw DecodeError{"a compressed record holds another"};
      if (!temporary_) temporary_ = std::make_shared<TemporaryFolder>();
      if (!expander_)
        expander_ = std::make_unique<Expander>(*temporary_, std::to_string(files_.size()) + ".records", file.size());
      const std::uint64_t size = type == record::compressed ? bytes.size() : at<std::uint64_t>(bytes, 8);
      expander_->add(bytes.substr(type == record::compressed ? 8 : 16, size));
    } else if (type == record::tracing_data && bytes.size() <= 16) {
      recording_->take_tracing_data(file, offset + bytes.size());
    } else {
      recording_->take(type, bytes);
    }
  }

  void take_loss(std::uint32_t type, Gap gap, std::string_view bytes) {
    constexpr std::uint16_t dropped_by_filter = 1U << 15;
    if (type == record::lost_samples && (at<std::uint16_t>(bytes, 4) & dropped_by_filter) != 0) return;
    gap.lost = at<std::uint64_t>(bytes, type == record::lost ? 16 : 8);
    gap.cause = "the tracer dropped " + counted(*gap.lost, "event");
    const auto cpu = in_trailer<std::uint32_t>(bytes, PERF_SAMPLE_CPU);
    if (cpu > limits::cpus.most && cpu != Segment::no_cpu) throw DecodeError{"a record is " + limits::cpus.exceeded()};
    if (cpu != Segment::no_cpu) gap.cpu = cpu;
    if (type == record::lost) {
      streams_.add_loss(std::move(gap));
      return;
    }
    // The totals that perf itself adds at the end have only an id in their trailers.
    if (gap.cpu == 0U && time_of(bytes) == 0) {
      const auto id = in_trailer<std::uint64_t>(bytes, PERF_SAMPLE_IDENTIFIER);
      gap.cpu = recording_->cpu_of(id ? *id : in_trailer<std::uint64_t>(bytes, PERF_SAMPLE_ID).value_or(0));
    }
    streams_.add_loss_total(gap);
  }

  void take_thread(std::uint32_t type, std::string_view bytes) {
    const auto id_at = [&](std::size_t offset) { return static_cast<std::int32_t>(at<std::uint32_t>(bytes, offset)); };
    const std::uint64_t time = time_of(bytes);
    const std::int32_t tid = id_at(type == record::comm ? 12 : 16);
    if (type == record::comm) {
      threads_.add_name(time, id_at(8), tid, std::string{before_zero(bytes.substr(16))});
    } else {
      threads_.add_fork(time, id_at(8), tid, id_at(20));
    }
  }

  Recording* recording_;
  Trace* trace_;
  Arena arena_;  ///< So that each part's scanner gets the pages that an earlier one has touched.
  std::vector<fs::path> files_;
  CpuStreams streams_;
  ThreadTable threads_;
  MappingLog mappings_;
  std::shared_ptr<TemporaryFolder> temporary_;
  std::unique_ptr<Expander> expander_;
  bool is_expanded_ = false;
};

}  // namespace

Scanned scan(const File& file, const std::vector<fs::path>& more_files, Recording& recording, Trace& trace) {
  Scanner scanner{recording, trace};
  scanner.scan_file(file, recording.data_begin, recording.data_end);
  for (const fs::path& path : more_files) {
    const File more{path};
    scanner.scan_file(more, 0, more.size());
  }
  return std::move(scanner).finish();
}

}  // namespace tracebraid::perf
