#include "readers/text/stacks.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_set.h>

#include "readers/ftrace/stack_search.hpp"
#include "readers/symbols/weights.hpp"
#include "readers/text/body.hpp"
#include "readers/text/frames.hpp"
#include "readers/text/spool.hpp"

namespace tracebraid::text {
namespace {

using symbols::Location;

constexpr std::string_view unnamed_in_perf_note =
    "perf script had no names for some frames of: {}. Open the perf.data, or run perf script with --symfs and "
    "--kallsyms.";
constexpr std::string_view unnamed_in_ftrace_note =
    "The text has no names for some frames of {}. Open the trace.dat with --kallsyms.";

/// Reads a file's lines from any place on.
class LineReader {
 public:
  LineReader(const File& file, const Outline& outline) : file_{&file}, outline_{&outline} {}

  void seek(std::uint64_t offset_bytes) { offset_bytes_ = offset_bytes; }

  /// It lasts until the next call. Nothing at the file's end, or at a line past the limit on length.
  std::optional<std::string_view> next(std::size_t window_bytes = 8192) {
    for (; offset_bytes_ < file_->size() && window_bytes <= 4 * limits::line_length.most; window_bytes *= 2) {
      const std::uint64_t skipped = offset_bytes_ - window_offset_bytes_;
      std::string_view rest = std::string_view{window_}.substr(std::min<std::uint64_t>(skipped, window_.size()));
      const std::size_t size = rest.size();
      if (rest.find('\n') != nowhere || (size != 0 && offset_bytes_ + size == file_->size())) {
        const std::string_view line = outline_->take_line(rest);
        offset_bytes_ += size - rest.size();
        return line;
      }
      window_ = file_->read(window_offset_bytes_ = offset_bytes_, window_bytes);
    }
    return std::nullopt;
  }

 private:
  const File* file_;
  const Outline* outline_;
  std::uint64_t offset_bytes_ = 0;
  std::uint64_t window_offset_bytes_ = 0;
  std::string window_;
};

bool is_of_samples(const EventType& type) {
  return !type.common_context && !type.payload->members.empty() && type.payload->members.back().name == "symbol";
}

class TextStacks final : public symbols::TabledStacks {
 public:
  TextStacks(std::filesystem::path path, Outline outline, IdCorrection correction)
      : path_{std::move(path)},
        outline_{std::move(outline)},
        correction_{std::move(correction)},
        frames_{table, has_samples() ? unnamed_in_perf_note : unnamed_in_ftrace_note} {}

  [[nodiscard]] bool has_samples() const override { return is_perf(outline_.dialect); }

  [[nodiscard]] std::optional<StackKind> kind_of(const EventType& type) const override {
    if (!has_samples()) return type.name != "user_stack" ? std::optional{StackKind{.has_chains = true}} : std::nullopt;
    if (!is_of_samples(type)) return outline_.has_chains ? std::optional{StackKind{.has_chains = true}} : std::nullopt;
    StackKind kind = symbols::kind_of_perf_event(type.name, false);
    if (type.find("period") == nullptr) kind.unit = "samples";
    kind.has_chains = type.find("ip") == nullptr;
    return kind;
  }

  [[nodiscard]] Sample describe(const Event& event) const override {
    LineReader lines{file(), outline_};
    lines.seek(line_offset_of(event));
    const auto line = parse_event_line(lines.next(256).value_or(""), outline_.dialect);
    return line ? described(*line, [this](std::string_view comm) { return kept(comm); }) : Sample{};
  }

  [[nodiscard]] std::unique_ptr<Sampler> sampler(const TraceSet& /*traces*/, const Trace& /*trace*/) const override {
    return std::make_unique<TextSampler>(*this);
  }

 private:
  class TextSampler final : public Sampler {
   public:
    explicit TextSampler(const TextStacks& source)
        : source_{&source}, dialect_{source.outline_.dialect}, lines_{source.file(), source.outline_} {}

    Sample sample(const Event& event) override {
      lines_.seek(line_offset_of(event));
      own_line_ = lines_.next().value_or("");
      const auto line = parse_event_line(own_line_, dialect_);
      if (!line) return {};
      Sample sample = source_->described(*line, [this](std::string_view comm) {
        const auto known = comms_.find(comm);
        return known != comms_.end() ? *known : *comms_.insert(source_->kept(comm)).first;
      });
      locations_.clear();
      const Body body = split_body(line->stamp.body, dialect_, scratch_);
      symbols::Ending ending = symbols::Ending::unremarkable;
      if (is_perf(dialect_)) {
        std::string_view period = body.period;
        if (body.kind == Body::Kind::sample) take_decimal(period, sample.weight);
        ending = add_perf_frames(body);
      } else if (body.name == "kernel_stack" || find_stack_entry(*line)) {
        while (const auto frame = parse_ftrace_frame(lines_.next().value_or("")))
          locations_.push_back(source_->frames_.location(*frame));
      }
      sample.stack = source_->table.intern(locations_, ending, recent_);
      return sample;
    }

   private:
    symbols::Ending add_perf_frames(const Body& body) {
      const auto own = body.kind == Body::Kind::sample ? parse_perf_frame(body.payload) : std::nullopt;
      if (own) {
        locations_.push_back(source_->frames_.location(*own));
        return symbols::Ending::unremarkable;
      }
      // An inlined function's line does not name its module, so it waits for the function around it.
      std::vector<std::string> inlined;
      const auto add_inlined = [&](std::string_view module_path) {
        for (const std::string& line : std::exchange(inlined, {})) {
          FrameLine frame = *parse_perf_frame(line);
          frame.module_path = module_path;
          locations_.push_back(source_->frames_.location(frame));
        }
      };
      for (auto line = lines_.next();
           line && !line->empty() && locations_.size() + inlined.size() <= limits::stack_depth.most;
           line = lines_.next()) {
        auto known = by_line_.find(*line);
        if (known == by_line_.end()) {
          const auto frame = parse_perf_frame(*line);
          const bool is_surely_frame = frame && line->starts_with('\t');
          if (!is_surely_frame && parse_event_line(*line, dialect_)) break;
          // With the field srcline, a line with a source file follows each frame.
          if (!frame && line->starts_with("  ")) continue;
          if (!frame) break;
          if (frame->is_inlined) {
            inlined.emplace_back(*line);
            continue;
          }
          known = by_line_.emplace(frame_lines_.emplace_back(*line), source_->frames_.location(*frame)).first;
        }
        if (!inlined.empty()) add_inlined(known->second->code->module().path);
        locations_.push_back(known->second);
      }
      add_inlined({});
      return symbols::Ending::unknown;
    }

    /// Leaves the reader at the entry's first frame.
    bool find_stack_entry(const EventLine& event) {
      using ftrace::StackSearch;
      const auto entry_of = [](const EventLine& line) {
        return StackSearch::Entry{Time{line.stamp.time}, line.origin.tid, line.stamp.flags};
      };
      constexpr unsigned most_lines = 16'384;
      StackSearch search{entry_of(event)};
      for (unsigned count = 0; count < most_lines; ++count) {
        const auto text = lines_.next();
        if (!text) break;
        const auto line =
            text->starts_with(" =>") || text->starts_with("=>") ? std::nullopt : parse_event_line(*text, dialect_);
        if (!line) continue;
        if (!search.may_reach(Time{line->stamp.time})) break;
        if (line->origin.stream != event.origin.stream) continue;
        const auto verdict =
            search.judge(entry_of(*line), split_body(line->stamp.body, dialect_, scratch_).name == "kernel_stack");
        if (verdict != StackSearch::Verdict::further) return verdict == StackSearch::Verdict::found;
      }
      return false;
    }

    const TextStacks* source_;
    Dialect dialect_;
    LineReader lines_;
    std::string own_line_, scratch_;
    absl::flat_hash_set<std::string_view> comms_;
    std::deque<std::string> frame_lines_;
    absl::flat_hash_map<std::string_view, const Location*> by_line_;
    std::vector<const Location*> locations_;
    symbols::StackTable::Recent recent_;
  };

  /// It is opened late, since there can be more texts than a process may keep open.
  [[nodiscard]] const File& file() const {
    return *file_.get([this] { return std::make_unique<File>(path_); });
  }

  [[nodiscard]] std::string_view kept(std::string_view comm) const {
    const std::scoped_lock lock{mutex_};
    return *comms_.insert(std::string{comm}).first;
  }

  template <class Keep>
  [[nodiscard]] Sample described(const EventLine& line, const Keep& keep) const {
    Origin origin = line.origin;
    if (correction_.is_needed()) correction_.apply(origin);
    return {.tid = origin.tid, .pid = origin.pid, .comm = origin.tid == 0 ? idle_comm : keep(line.origin.comm)};
  }

  std::filesystem::path path_;
  Outline outline_;
  IdCorrection correction_;
  mutable symbols::GivenFrames frames_;
  symbols::Lazy<std::unique_ptr<File>> file_;
  mutable std::mutex mutex_;
  mutable absl::node_hash_set<std::string> comms_;
};

}  // namespace

std::shared_ptr<const StackSource> text_stacks(const std::filesystem::path& path, const Outline& outline,
                                               IdCorrection correction) {
  return std::make_shared<const TextStacks>(path, outline, std::move(correction));
}

}  // namespace tracebraid::text
