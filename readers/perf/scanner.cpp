#include "readers/perf/scanner.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <zstd.h>

#include "readers/reader.hpp"
#include "readers/salvage.hpp"
#include "readers/temporary.hpp"

namespace tracebraid::perf {
namespace {

/// A sliding view of a file, for reading many small records in order.
class Window {
 public:
  Window(const File& file, std::uint64_t end) : file_{&file}, end_{end} {}

  /// At least the largest record's worth, unless the data ends sooner.
  std::string_view from(std::uint64_t offset) {
    constexpr std::uint64_t most_record_bytes = 1U << 16;
    if (offset < offset_ || std::min(offset + most_record_bytes, end_) > offset_ + size_) {
      offset_ = offset;
      size_ = file_->read(
          offset, std::span{bytes_}.first(std::min<std::uint64_t>(bytes_.size(), end_ - std::min(offset, end_))));
    }
    return std::string_view{reinterpret_cast<const char*>(bytes_.data()), size_}.substr(
        std::min(offset - offset_, size_));
  }

 private:
  const File* file_;
  std::uint64_t end_;
  std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(512U << 10);
  std::uint64_t offset_ = 0;
  std::uint64_t size_ = 0;
};

class Expander {
 public:
  explicit Expander(std::uint64_t packed_bytes) : unpacker_{packed_bytes} {}

  /// Throws `DecodeError` once for a damaged stream, and then ignores the rest of it.
  void add(std::string_view packed) {
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    for (bool more = !is_broken_; more;) {
      ZSTD_outBuffer out{chunk_.data(), chunk_.size(), 0};
      const std::size_t status = ZSTD_decompressStream(stream_.get(), &out, &in);
      is_broken_ = ZSTD_isError(status) != 0;
      if (is_broken_)
        throw DecodeError{std::string{"the compressed records are damaged from here on: "} + ZSTD_getErrorName(status)};
      unpacker_.write(out_, {chunk_.data(), out.pos});
      more = in.pos < in.size || out.pos == out.size;
    }
  }

  std::shared_ptr<TemporaryFolder> folder = std::make_shared<TemporaryFolder>();
  std::filesystem::path path = folder->path() / "records";

 private:
  Unpacker unpacker_;
  std::ofstream out_ = folder->create("records");
  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(), ZSTD_freeDStream};
  std::vector<char> chunk_ = std::vector<char>(ZSTD_DStreamOutSize());
  bool is_broken_ = false;
};

class Scanner {
 public:
  Scanner(Recording& recording, Trace& trace) : recording_{&recording}, trace_{&trace}, order_{recording.order} {}

  std::vector<std::vector<Stretch>> scan(const File& file) && {
    scan_records(file, recording_->data_begin, recording_->data_end);
    if (expander_) {
      files_.push_back(expander_->path);
      trace_->storage = expander_->folder;
      trace_->aliases.emplace_back(expander_->path, file.path().string() + " (decompressed)");
      const File expanded{expander_->path};
      scan_records(expanded, 0, expanded.size());
    }
    // What is missing there comes after all that could be read.
    if (outer_damage_) sorter_.add_damage(*outer_damage_);
    trace_->thread_names.assign(names_.begin(), names_.end());
    trace_->thread_processes.assign(processes_.begin(), processes_.end());
    return std::move(sorter_).finish(files_, *trace_);
  }

 private:
  template <class T>
  [[nodiscard]] T at(std::string_view record, std::size_t offset) const {
    if (offset > record.size() || record.size() - offset < sizeof(T))
      throw DecodeError{"a record is shorter than its parts"};
    return load<T>(&record[offset], order_);
  }

  /// The record at the front of `bytes`. Throws `DecodeError` if its header is impossible.
  [[nodiscard]] std::string_view first_record(std::string_view bytes) const {
    constexpr std::uint32_t most_types = 128;
    if (bytes.size() < record::header_bytes) throw DecodeError{"the data ends inside a record's header"};
    const auto type = at<std::uint32_t>(bytes, 0);
    const auto size = at<std::uint16_t>(bytes, 6);
    if (type == 0 || type >= most_types || size < record::header_bytes || (type < record::attribute && size % 8 != 0)) {
      throw DecodeError{fmt::format("a record of type {} and size {} is impossible", type, size)};
    }
    if (size > bytes.size()) throw DecodeError{cut_short(size, bytes.size())};
    return bytes.substr(0, size);
  }

  /// Records have no magic number, so after damage we trust only a sample of a known event that more records follow.
  std::uint64_t find_records(Window& window, std::uint64_t offset, std::uint64_t end) const {
    for (; offset < end; ++offset) {
      const std::string_view bytes = window.from(offset);
      if (bytes.size() < record::header_bytes) break;
      if (at<std::uint32_t>(bytes, 0) != record::sample) continue;
      try {
        std::string_view record = first_record(bytes);
        if (!recording_->attribute_of(record, true)) continue;
        for (std::uint64_t next = offset + record.size(), count = 0; next < end && count < 2;
             next += record.size(), ++count)
          record = first_record(window.from(next));
        return offset;
      } catch (const DecodeError&) {
        continue;
      }
    }
    return end;
  }

  void scan_records(const File& file, std::uint64_t offset, std::uint64_t end) {
    if (files_.empty()) files_.push_back(file.path());
    Window window{file, end};
    while (offset < end) {
      try {
        const std::string_view record = first_record(window.from(offset));
        offset += record.size() + take(file, offset, record);
      } catch (const DecodeError& error) {
        const Gap gap = damage_to(file.path(), offset, error.what());
        if (expander_ && files_.size() == 1) {
          outer_damage_ = gap;
          return;
        }
        sorter_.add_damage(gap);
        offset = find_records(window, offset + 1, end);
      }
    }
  }

  /// Returns how many more bytes after the record belong to it.
  std::uint64_t take(const File& file, std::uint64_t offset, std::string_view record) {
    const auto type = at<std::uint32_t>(record, 0);
    if (type == record::sample) {
      take_sample(offset, record);
    } else if (type == record::lost) {
      take_loss(file, offset, record);
    } else if (type == record::comm || type == record::fork) {
      take_thread(type, record);
    } else if ((type == record::compressed || type == record::compressed2) && files_.size() == 1) {
      if (!expander_) expander_.emplace(file.size());
      const std::uint64_t size = type == record::compressed ? record.size() : at<std::uint64_t>(record, 8);
      expander_->add(record.substr(type == record::compressed ? 8 : 16, size));
    } else if (type == record::tracing_data) {
      const std::uint64_t size = align_up(at<std::uint32_t>(record, 8), 8);
      recording_->take_tracing_data({file, offset + record.size(), order_, "the description of the events"});
      return size;
    } else {
      recording_->take(type, record);
    }
    return 0;
  }

  [[nodiscard]] std::optional<unsigned> cpu_at(std::string_view record, std::size_t offset) const {
    const auto cpu = at<std::uint32_t>(record, offset);
    if (cpu > limits::cpus.most && cpu != ~0U) throw DecodeError{"a record is " + limits::cpus.exceeded()};
    return cpu == ~0U ? std::nullopt : std::optional{cpu};
  }

  void take_sample(std::uint64_t offset, std::string_view record) {
    const auto index = recording_->attribute_of(record, true);
    if (!index) throw DecodeError{"a sample belongs to no event of the recording"};
    const Attribute& attribute = recording_->attributes[*index];
    const std::uint64_t time = attribute.time_offset == 0 ? 0 : at<std::uint64_t>(record, attribute.time_offset);
    if (record.size() < attribute.fixed_bytes || time >= static_cast<std::uint64_t>(latest.count()))
      throw DecodeError{"a sample is too short, or its time impossible"};
    sorter_.add_sample(attribute.cpu_offset == 0 ? std::nullopt : cpu_at(record, attribute.cpu_offset), Time{time},
                       static_cast<std::uint32_t>(files_.size() - 1), {offset, record.size()});
  }

  void take_loss(const File& file, std::uint64_t offset, std::string_view record) {
    const auto lost = at<std::uint64_t>(record, 16);
    Gap gap{.lost = lost,
            .file = file.path().string(),
            .offset_bytes = offset,
            .cause = "the tracer dropped " + counted(lost, "event")};
    if (const auto index = recording_->attribute_of(record, false)) {
      const unsigned back = recording_->attributes[*index].trailer_offset_of(PERF_SAMPLE_CPU);
      if (back != 0) gap.cpu = cpu_at(record, record.size() - back);
    }
    sorter_.add_gap(std::move(gap));
  }

  void take_thread(std::uint32_t type, std::string_view record) {
    const auto tid = at<std::uint32_t>(record, type == record::comm ? 12 : 16);
    processes_[tid] = at<std::uint32_t>(record, 8);
    if (type == record::comm) {
      names_[tid] = before_zero(record.substr(16));
    } else if (const auto parent = names_.find(at<std::uint32_t>(record, 20)); parent != names_.end()) {
      names_.try_emplace(tid, parent->second);
    }
  }

  Recording* recording_;
  Trace* trace_;
  ByteOrder order_;
  std::vector<std::filesystem::path> files_;
  RunSorter sorter_;
  std::optional<Expander> expander_;
  std::optional<Gap> outer_damage_;
  std::map<std::int64_t, std::string> names_;
  std::map<std::int64_t, std::int64_t> processes_;
};

}  // namespace

std::vector<std::vector<Stretch>> scan(const File& file, Recording& recording, Trace& trace) {
  return Scanner{recording, trace}.scan(file);
}

}  // namespace tracebraid::perf
