#include <zstd.h>

#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/live/cutter.hpp"
#include "readers/live/perf_processes.hpp"
#include "readers/perf/reader.hpp"
#include "readers/perf/recording.hpp"

namespace tracebraid::live {
namespace {

namespace record = perf::record;

constexpr std::size_t pipe_header_bytes = 16;
constexpr std::uint32_t finished_round = 68;
/// A longer leap counts only once a second sample confirms it, so that one damaged time makes no other event late.
constexpr std::uint64_t longest_sure_leap_ns = 10'000'000'000;

/// Cuts between records. Each piece starts with all that has described the events so far.
///
/// perf copies each CPU's buffer in turn, and ends such a round with a record. A buffer may have been written to while
/// perf copied the others, so only the end of the next round shows that all up to this one's latest time has come.
class PerfCutter final : public Cutter {
 public:
  explicit PerfCutter(const File& header) : recording_{header}, processes_{recording_.order} {}

  [[nodiscard]] const Reader& reader() const override { return perf::reader; }
  [[nodiscard]] std::string ending() const override { return ".data"; }
  [[nodiscard]] std::string head() const override { return head_; }
  std::string tail() override { return processes_.close_piece(); }

  std::size_t take(std::string_view bytes, Pause /*pause*/, const Write& write) override {
    if (!head_.empty()) return take_records(bytes, write, false);
    head_ = bytes.substr(0, pipe_header_bytes);
    write(head_);
    return pipe_header_bytes + take_records(bytes.substr(pipe_header_bytes), write, false);
  }

 private:
  template <class T>
  [[nodiscard]] T at(std::string_view bytes, std::size_t offset) const {
    return load<T>(&bytes[offset], recording_.order);
  }

  std::size_t take_records(std::string_view bytes, const Write& write, bool is_expanded) {
    std::size_t written = 0;
    std::size_t offset = 0;
    while (bytes.size() - offset >= record::header_bytes) {
      const std::string_view rest = bytes.substr(offset);
      const auto size = size_of_record(rest);
      if (size && *size > rest.size()) break;
      // The reader finds the same damage, and reports it.
      is_adrift_ = !size || (is_adrift_ && !is_known_sample(rest.substr(0, *size)));
      if (is_adrift_) {
        ++offset;
        continue;
      }
      const std::string_view whole = rest.substr(0, *size);
      const auto type = at<std::uint32_t>(whole, 0);
      offset += *size;
      const bool is_packed = !is_expanded && (type == record::compressed || type == record::compressed2);
      if (!is_packed && type != record::lost_samples) {
        follow(type, whole);
        continue;
      }
      write(bytes.substr(written, offset - *size - written));
      written = offset;
      is_packed ? expand(whole.substr(std::min<std::size_t>(type == record::compressed ? 8 : 16, *size)), whole, write)
                : write(unreported_loss(whole));
    }
    write(bytes.substr(written, offset - written));
    return offset;
  }

  /// With what follows it, for the description of tracepoints. Nothing if no writer makes such a header.
  [[nodiscard]] std::optional<std::size_t> size_of_record(std::string_view bytes) const {
    const auto type = at<std::uint32_t>(bytes, 0);
    const std::size_t size = at<std::uint16_t>(bytes, 6);
    if (type == 0 || type >= record::most_types || size < record::header_bytes) return std::nullopt;
    if (type < record::attribute && size % 8 != 0) return std::nullopt;
    if (type != record::tracing_data || size < 12 || size > 16 || bytes.size() < size || is_adrift_) return size;
    const std::uint64_t appendix = align_up(at<std::uint32_t>(bytes, 8), 8);
    return appendix <= limits::metadata_size.most ? std::optional{size + appendix} : std::nullopt;
  }

  [[nodiscard]] bool is_known_sample(std::string_view bytes) const {
    const perf::Attribute* const attribute = recording_.attribute_of_sample(bytes);
    return at<std::uint32_t>(bytes, 0) == record::sample && attribute != nullptr &&
           bytes.size() >= attribute->fixed_bytes;
  }

  void follow(std::uint32_t type, std::string_view bytes) {
    if (type == record::sample) {
      follow_sample(bytes);
    } else if (type == finished_round) {
      if (const std::uint64_t sure = std::exchange(greatest_at_last_round_, greatest_); sure != 0)
        complete_until = Time{sure - 1};
    } else if (type == record::lost && bytes.size() >= 24) {
      reported_losses_ += at<std::uint64_t>(bytes, 16);
    } else if (PerfProcesses::takes(type) && bytes.size() >= 16) {
      const auto time = recording_.find_in_trailer(bytes, PERF_SAMPLE_TIME);
      processes_.add(time ? at<std::uint64_t>(bytes, *time) : 0, bytes);
    } else if (type >= record::attribute) {
      describe(type, bytes);
    }
  }

  void follow_sample(std::string_view sample) {
    has_events = true;
    const perf::Attribute* const attribute = recording_.attribute_of_sample(sample);
    if (attribute == nullptr || sample.size() < attribute->fixed_bytes) return;
    if (attribute->thread_offset != 0) processes_.mention(at<std::uint32_t>(sample, attribute->thread_offset));
    if (attribute->time_offset == 0) return;
    const auto time = at<std::uint64_t>(sample, attribute->time_offset);
    const std::uint64_t sure = std::max(greatest_, std::exchange(previous_time_, time));
    if (time < static_cast<std::uint64_t>(latest.count()) && time - std::min(time, sure) < longest_sure_leap_ns)
      greatest_ = std::max(greatest_, time);
  }

  void describe(std::uint32_t type, std::string_view bytes) {
    if (head_.size() + bytes.size() > limits::metadata_size.most)
      throw Error{"what describes the events is " + limits::metadata_size.exceeded()};
    head_ += bytes;
    try {
      if (type == record::attribute || type == record::auxtrace_info) recording_.take(type, bytes);
    } catch (const DecodeError&) {
      return;  // The reader reports it.
    }
  }

  /// At the end, perf repeats as totals the losses that earlier pieces have reported.
  std::string unreported_loss(std::string_view bytes) {
    std::string total{bytes};
    if (bytes.size() < 16) return total;
    const auto lost = at<std::uint64_t>(bytes, 8);
    const std::uint64_t reported = std::min(lost, reported_losses_);
    reported_losses_ -= reported;
    const auto rest = lost - reported;
    const auto stored = load<std::uint64_t>(&rest, recording_.order);
    std::memcpy(&total[8], &stored, sizeof stored);
    return rest != 0 ? total : "";
  }

  /// With `-z` the records form one compressed stream, which no piece could enter in the middle.
  void expand(std::string_view packed, std::string_view whole, const Write& write) {
    if (at<std::uint32_t>(whole, 0) == record::compressed2 && whole.size() >= 16)
      packed = packed.substr(0, at<std::uint64_t>(whole, 8));
    if (!stream_) stream_.reset(ZSTD_createDStream());
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    for (bool has_more = true; has_more;) {
      const std::size_t earlier = expanded_.size();
      expanded_.resize(earlier + ZSTD_DStreamOutSize());
      ZSTD_outBuffer out{expanded_.data(), expanded_.size(), earlier};
      if (const std::size_t status = ZSTD_decompressStream(stream_.get(), &out, &in); ZSTD_isError(status) != 0)
        throw Error{std::string{"the compressed records are damaged from here on: "} + ZSTD_getErrorName(status)};
      has_more = in.pos < in.size || out.pos == out.size;
      expanded_.resize(out.pos);
      expanded_.erase(0, take_records(expanded_, write, true));
    }
  }

  perf::Recording recording_;
  PerfProcesses processes_;
  std::string head_;
  bool is_adrift_ = false;  ///< After damage, it does not know where the next record starts.
  std::uint64_t previous_time_ = 0, greatest_ = 0, greatest_at_last_round_ = 0;
  std::uint64_t reported_losses_ = 0;
  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{nullptr, ZSTD_freeDStream};
  std::string expanded_;
};

}  // namespace

std::unique_ptr<Cutter> perf_cutter(std::string_view start, const TemporaryFolder& folder) {
  using namespace std::string_view_literals;
  const std::string_view header = start.substr(0, pipe_header_bytes);
  if (header != "PERFILE2\x10\0\0\0\0\0\0\0"sv && header != "2ELIFREP\0\0\0\0\0\0\0\x10"sv) return nullptr;
  folder.create("header") << header;
  return std::make_unique<PerfCutter>(File{folder.path() / "header"});
}

}  // namespace tracebraid::live
