#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>

#include "engine/support/file.hpp"
#include "readers/common/archive.hpp"
#include "readers/common/clocks.hpp"
#include "readers/common/folder.hpp"
#include "readers/common/kernel_symbols.hpp"
#include "readers/common/pipe.hpp"
#include "readers/common/refusal.hpp"
#include "readers/ctf/reader.hpp"
#include "readers/ftrace/reader.hpp"
#include "readers/ltt/readers.hpp"
#include "readers/perf/reader.hpp"
#include "readers/perfetto/reader.hpp"
#include "readers/symbols/lttng_programs.hpp"
#include "readers/text/reader.hpp"
#include "readers/text/wrapped.hpp"

namespace tracebraid {
namespace {

namespace fs = std::filesystem;

constexpr std::array readers{
    &ctf::reader,          &ftrace::reader,        &perf::reader,          &perf::folder_reader, &ltt::marker_reader,
    &ltt::facility_reader, &ltt::version22_reader, &ltt::prototype_reader, &perfetto::reader,
};

/// Finds the traces at and below the paths that the user gave, each once.
///
/// A folder often holds one recording in several forms, which must not be counted twice. So each path gives its binary
/// traces; if it has none, those in its archives; and if they have none either, text. Our own exports come last,
/// since they are made from another trace. A note names what is left out.
class Search {
 public:
  explicit Search(Opened& opened) : opened_{&opened} {}

  void add(const fs::path& given) {
    const fs::path path = is_pipe(given) ? copy_of(given) : given;
    std::error_code error;
    const auto status = fs::status(path, error);
    if (error) throw FileError{path, error.message()};
    if (!seen_.insert(fs::canonical(path)).second) return;
    matches_ = 0;
    others_.clear();
    exports_.clear();
    if (fs::is_directory(status)) {
      walk(path);
      if (matches_ == 0) add_archives();
    } else {
      add_file(path);
    }
    matches_ == 0 ? add_texts() : note_unread_texts();
    if (matches_ == 0) {
      for (const fs::path& file : exports_) claim(file, false);
    }
    for (const fs::path& file : others_) {
      if (is_packed(file)) unread_.push_back(file);
    }
    if (matches_ == 0) refuse(path);
  }

  void open() {
    for (std::size_t index = 0; index < readers.size(); ++index) readers[index]->open(found_[index], *opened_);
    text::reader.open(texts_, *opened_);
    // Any trace may lie in any of the folders: the chunks of one can come from several archives.
    const auto storage = std::make_shared<const std::vector<std::shared_ptr<const void>>>(storage_);
    for (Trace& trace : opened_->traces) {
      trace.aliases.insert(trace.aliases.end(), names_.aliases.begin(), names_.aliases.end());
      trace.storage = std::make_shared<std::array<std::shared_ptr<const void>, 2>>(
          std::array<std::shared_ptr<const void>, 2>{trace.storage, storage});
    }
    for (Gap& gap : opened_->unreadable) {
      gap.file = shown(gap.file);
      gap.cause = shown(gap.cause);
    }
    std::erase_if(unread_, [this](const fs::path& file) { return seen_.contains(fs::canonical(file)); });
    if (!unread_.empty() && !opened_->traces.empty()) opened_->traces.front().notes.push_back(unread_note());
  }

  /// A message, with the names that the user knows in place of temporary ones.
  [[nodiscard]] std::string shown(std::string text) const { return names_.shown(std::move(text)); }

 private:
  [[nodiscard]] std::string unread_note() const {
    constexpr std::size_t most_named = 10;
    std::vector<std::string> names;
    for (const fs::path& file : std::span{unread_}.first(std::min(unread_.size(), most_named)))
      names.push_back(shown(file));
    if (unread_.size() > most_named) names.push_back(fmt::format("and {} more", unread_.size() - most_named));
    return fmt::format(
        "Not read: {}. An archive or a text trace that lies beside other traces is read only if you name it.",
        fmt::join(names, ", "));
  }

  [[noreturn]] void refuse(const fs::path& path) const {
    if (!opened_->unreadable.empty())
      throw FileError{opened_->unreadable.back().file, opened_->unreadable.back().cause};
    for (const fs::path& file : others_) {
      if (const std::string cause = known_refusal(file); !cause.empty()) throw FileError{file, cause};
    }
    if (!unread_.empty()) throw FileError{unread_.back(), "an archive inside an archive; unpack the outer one first"};
    std::vector<std::string_view> formats;
    for (const Reader* reader : readers) formats.push_back(reader->formats);
    throw FileError{
        path,
        fmt::format("no trace found here. Tracebraid reads {}; {}; also these compressed, or in tar and zip archives",
                    fmt::join(formats, "; "), text::reader.formats)};
  }

  /// Keeps a temporary file alive, and hides its name. It may have come from another, whose alias must apply later.
  void keep(std::shared_ptr<const void> storage, const fs::path& temporary, const std::string& known) {
    storage_.push_back(std::move(storage));
    names_.aliases.emplace(names_.aliases.begin(), temporary, known);
  }

  fs::path copy_of(const fs::path& pipe) {
    auto& copy = (*opened_->options->pipe_copies)[pipe];
    if (!copy) copy = copy_pipe(pipe, may_start_trace);
    keep(copy, *copy, pipe == "-" ? "standard input" : pipe.string());
    return *copy;
  }

  const Reader* claim(const fs::path& path, bool is_folder) {
    for (std::size_t index = 0; index < readers.size(); ++index) {
      const Reader* const reader = readers[index];
      if ((reader->shape != Reader::Shape::file) != is_folder || !reader->recognises(path)) continue;
      if (claimed_.insert(fs::canonical(path)).second) found_[index].push_back(path);
      with_traces_.insert(path.parent_path());
      ++matches_;
      return reader;
    }
    return nullptr;
  }

  void add_file(const fs::path& path) {
    const File must_be_readable{path};
    if (claim(path, false) != nullptr) return;
    if (path.filename().native().starts_with("metadata") &&
        claim(path.has_parent_path() ? path.parent_path() : ".", true) != nullptr)
      return;
    add_contents(path);
  }

  /// Returns false if nothing was unpacked.
  bool keep_unpacked(const fs::path& packed, const Unpacked& unpacked) {
    if (!unpacked.folder) return false;
    keep(unpacked.folder, unpacked.path, packed);
    if (!unpacked.damage.empty()) opened_->unreadable.push_back(damage_to(packed, 0, unpacked.damage));
    return true;
  }

  /// Looks inside a file that is no binary trace.
  void add_contents(const fs::path& file) {
    const Unpacked unpacked = unpack(file);
    if (!keep_unpacked(file, unpacked)) {
      others_.push_back(file);
    } else if (fs::is_directory(unpacked.path)) {
      walk(unpacked.path);
    } else if (claim(unpacked.path, false) == nullptr) {
      others_.push_back(unpacked.path);
    }
  }

  void add_archives() {
    for (const fs::path& file : std::exchange(others_, {})) {
      if (!is_packed(file)) {
        others_.push_back(file);
      } else if (seen_.insert(fs::canonical(file)).second) {
        opened_->attempt(file, [&] { add_contents(file); });
      }
    }
  }

  void add_texts() {
    for (const fs::path& file : others_) {
      const Unpacked plain = text::unwrap(file);
      const fs::path& path = plain.folder ? plain.path : file;
      if (!text::reader.recognises(path)) continue;
      ++matches_;
      if (!claimed_.insert(fs::canonical(file)).second) continue;
      keep_unpacked(file, plain);
      texts_.push_back(path);
    }
  }

  /// Text beside a binary trace is taken for its twin, and needs no note.
  void note_unread_texts() {
    for (const fs::path& file : others_) {
      if (!with_traces_.contains(file.parent_path()) && text::reader.recognises(file)) unread_.push_back(file);
    }
  }

  void walk(const fs::path& root) {
    const fs::path real_root = fs::canonical(root);
    std::set<fs::path> visited;
    // Breadth first, so that a trace is found by its shortest path before any link leads to it.
    for (std::deque<fs::path> folders{root}; !folders.empty(); folders.pop_front()) {
      const fs::path& folder = folders.front();
      const fs::path real = fs::canonical(folder);
      const bool leads_up = !visited.empty() && is_at_or_below(real_root, real);
      if (leads_up || folder.filename() == "__MACOSX" || folder.filename() == "lost+found" ||
          !visited.insert(real).second)
        continue;
      opened_->attempt(folder, [&] {
        const FolderListing listing = list_folder(folder);
        const Reader* const reader = claim(folder, true);
        if (reader != nullptr && reader->shape == Reader::Shape::tree) return;
        std::ranges::remove_copy_if(listing.folders, std::back_inserter(folders), is_superseded);
        reader == nullptr ? add_files(listing.files) : note_archives(listing.files);
      });
    }
  }

  void add_files(const std::vector<fs::path>& files) {
    for (const fs::path& file : files) {
      if (is_superseded(file)) continue;
      if (perfetto::is_export(file)) {
        exports_.push_back(file);
      } else if (claim(file, false) == nullptr) {
        others_.push_back(file);
      }
    }
  }

  /// Among a trace's own files, of which there can be thousands, we go by the name.
  void note_archives(const std::vector<fs::path>& files) {
    static const std::set<fs::path> endings{".gz", ".xz", ".zst", ".bz2", ".tar", ".tgz", ".zip"};
    std::ranges::copy_if(files, std::back_inserter(others_),
                         [](const fs::path& file) { return endings.contains(file.extension()); });
  }

  /// perf and trace-cmd keep the previous recording beside the new one.
  static bool is_superseded(const fs::path& path) {
    const fs::path newer = path.parent_path() / path.stem();
    // Of folders, only those that perf makes: others may be named so by hand.
    return path.extension() == ".old" && (is_file(newer) || is_file(newer / "data"));
  }

  Opened* opened_;
  std::array<std::vector<fs::path>, readers.size()> found_;
  std::vector<fs::path> texts_;
  std::set<fs::path> claimed_;
  std::set<fs::path> seen_;         ///< Given paths and archives.
  std::set<fs::path> with_traces_;  ///< Folders.
  std::vector<fs::path> unread_;
  std::vector<std::shared_ptr<const void>> storage_;
  Trace names_;  ///< Holds the aliases of the temporary files.

  // Of the path that is being added.
  std::size_t matches_ = 0;
  std::vector<fs::path> others_;  ///< Files that are no binary traces.
  std::vector<fs::path> exports_;
};

}  // namespace

Gap damage_to(const fs::path& file, std::uint64_t offset_bytes, std::string cause) {
  return {.kind = Gap::Kind::damaged, .file = file.string(), .offset_bytes = offset_bytes, .cause = std::move(cause)};
}

void Opened::attempt(const fs::path& path, const std::function<void()>& open) {
  try {
    open();
  } catch (const FileError& error) {
    // A file from elsewhere, such as a definition, does not tell which trace it is about.
    const bool is_own = is_at_or_below(error.file, path);
    unreadable.push_back(is_own ? damage_to(error.file, 0, error.cause) : damage_to(path, 0, error.what()));
  } catch (const std::runtime_error& error) {
    unreadable.push_back(damage_to(path, 0, error.what()));
  }
}

bool belongs_to_trace(const fs::path& file) {
  const fs::path folder = file.parent_path();
  const auto claims = [&](const Reader* reader) {
    try {
      // An export may be made again.
      if (reader->shape == Reader::Shape::file) return reader->recognises(file) && !perfetto::is_export(file);
      // CTF keeps its indexes one folder down, and the old LTT formats their tracefiles.
      const bool may_reach_here = reader->shape == Reader::Shape::tree || folder.filename() == "index";
      return reader->recognises(folder) || (may_reach_here && reader->recognises(folder.parent_path()));
    } catch (const Error&) {
      return false;  // A folder may be closed to us, and the file not.
    }
  };
  if (std::ranges::any_of(readers, claims) || is_packed(file) || claims(&text::reader)) return true;
  try {
    const Unpacked plain = text::unwrap(file);
    return plain.folder && text::reader.recognises(plain.path);
  } catch (const FileError&) {
    return true;  // It is what `atrace -z` wrote, and corrupt.
  }
}

bool may_start_trace(const fs::path& start) {
  // A page can hold any amount of code above its trace.
  return text::is_page(start) || perfetto::reader.recognises(start) || belongs_to_trace(start);
}

std::vector<fs::path> files_below(const fs::path& folder) { return list_tree(folder); }

TraceSet open(const std::vector<fs::path>& paths, const OpenOptions& options) {
  if (options.clock_frequency_hz == 0U) throw UsageError{"a clock's frequency cannot be 0"};
  if (!options.symfs.empty() && !fs::is_directory(options.symfs))
    throw FileError{options.symfs, "not a folder; --symfs takes the root below which the recorded binaries lie"};
  if (!options.kallsyms.empty()) const File must_be_readable{options.kallsyms};
  Opened opened;
  opened.options = &options;
  Search search{opened};
  try {
    for (const fs::path& path : paths) search.add(path);
  } catch (const FileError& error) {
    throw FileError{search.shown(error.file), search.shown(error.cause)};
  } catch (const Error& error) {
    throw Error{search.shown(error.what())};
  }
  search.open();
  if (opened.traces.empty() && !opened.unreadable.empty())
    throw FileError{opened.unreadable.front().file, opened.unreadable.front().cause};
  for (Trace& trace : opened.traces) {
    if (trace.architecture.empty()) trace.architecture = options.architecture;
    if (!trace.symbols)
      trace.symbols = trace.user_space ? symbols::lttng_program_symbols(trace, options) : given_kernel_symbols(options);
  }
  align_clocks(opened.traces, options);
  return TraceSet{std::move(opened.traces), std::move(opened.unreadable)};
}

}  // namespace tracebraid
