#include "readers/symbols/binary.hpp"

#include <absl/container/node_hash_map.h>
#include <lzma.h>
#include <tbb/global_control.h>

#include <future>

#include "engine/support/limits.hpp"
#include "readers/symbols/call_frames.hpp"
#include "readers/symbols/demangle.hpp"
#include "readers/symbols/elf_symbols.hpp"
#include "readers/symbols/lazy.hpp"

namespace tracebraid::symbols {
namespace {

constexpr std::string_view missing_note =
    "Not found, so their frames are named by module, and stacks that need unwinding end there: {}. Copy the recorded "
    "machine's files to the same paths below a folder and give it with --symfs, or unpack the output of perf archive "
    "into ~/.debug.";
constexpr std::string_view other_build_note =
    "Not the builds that were recorded, so their frames are named by module: {}. Put the recorded builds at their "
    "paths "
    "below a folder, and give it with --symfs.";
constexpr std::string_view stripped_note =
    "Stripped, so some of their frames are named by module: {}. Install their debug symbols, or put those in "
    "usr/lib/debug below the folder of --symfs.";

/// Fedora and Android keep the symbols that they strip in a compressed ELF file within the binary.
std::unique_ptr<ElfFile> embedded_symbols(const ElfFile& binary) {
  const ElfFile::Section* const section = binary.section(".gnu_debugdata");
  if (section == nullptr) return nullptr;
  const std::string_view packed = section->bytes();
  for (std::size_t room = (8 * packed.size()) + 1; room <= limits::metadata_size.most; room *= 2) {
    std::string plain(room, '\0');
    std::uint64_t most_memory = limits::metadata_size.most;
    std::size_t taken = 0;
    std::size_t size = 0;
    const lzma_ret status =
        ::lzma_stream_buffer_decode(&most_memory, 0, nullptr, reinterpret_cast<const std::uint8_t*>(packed.data()),
                                    &taken, packed.size(), reinterpret_cast<std::uint8_t*>(plain.data()), &size, room);
    if (status == LZMA_OK) return ElfFile::from_bytes(plain.substr(0, size));
    if (status != LZMA_BUF_ERROR) break;
  }
  return nullptr;
}

bool holds_dwarf(const ElfFile& file) {
  return file.section(".debug_info") != nullptr || file.section(".zdebug_info") != nullptr;
}

Module module_of(const FileIdentity& identity) {
  Module module = module_at(identity.path);
  module.build_id = identity.build_id;
  return module;
}

/// Its symbols, its DWARF and its rules for unwinding are each read on first use, from a file that is then closed.
class Binary final : public Code {
 public:
  Binary(FileIdentity identity, const FileSearch& search, Counting counting)
      : Code{module_of(identity)}, identity_{std::move(identity)}, search_{&search}, counting_{counting} {}

  [[nodiscard]] std::optional<SymbolTable::Symbol> symbol(std::uint64_t offset) const override {
    const auto address = address_of(offset);
    const auto* const found = address ? symbols().index.find(*address) : nullptr;
    if (found == nullptr) return std::nullopt;
    return SymbolTable::Symbol{demangled(found->value), module().name, *address - found->begin};
  }

  [[nodiscard]] std::uint64_t first_alike(std::uint64_t offset) const override {
    return has_dwarf() ? offset : Code::first_alike(offset);
  }

  [[nodiscard]] bool prepare() const override {
    // A pass cannot get far past a block that is not done, so reading it here would soon hold up every worker.
    if (has_dwarf() && !is_preparing_.test_and_set() &&
        tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism) > 1)
      preparation_ =
          std::async(std::launch::async | std::launch::deferred, [this] { static_cast<void>(debug_info()); });
    return !has_dwarf() || debug_info_.if_made() != nullptr;
  }

  [[nodiscard]] std::vector<Frame> frames(std::uint64_t offset) const override {
    std::vector<Frame> frames = Code::frames(offset);
    const auto address = address_of(offset);
    if (!address || !has_dwarf() || !debug_info()) return frames;
    std::unique_lock lock{mutex_};
    const auto functions = debug_info()->functions_at(*address);
    lock.unlock();
    for (const DebugInfo::Function& function : functions) {
      if (&function != functions.data()) {
        frames.emplace_back(frame_named(demangled({function.name}), offset)).is_inlined = true;
      } else if (!frames.front().is_named) {
        frames.front() = frame_named(demangled({function.name}), offset);
      }
      frames.back().file = function.file;
      frames.back().line = function.line;
    }
    return frames;
  }

  [[nodiscard]] std::optional<UnwindRule> unwind_rule(std::uint64_t offset) const override {
    using enum CallFrames::Section;
    const auto address = address_of(offset);
    if (!address) return std::nullopt;
    const std::scoped_lock lock{mutex_};
    if (auto rule = eh_frame_.get([this] { return CallFrames{open(), eh_frame}; }).rule_at(*address)) return rule;
    if (const auto* const stub = symbols().index.find(*address); stub != nullptr && stub->value.is_stub)
      return x86_stub_rule(*address - stub->begin);
    return debug_frame_.get([this] { return CallFrames{open_with_dwarf(), debug_frame}; }).rule_at(*address);
  }

  [[nodiscard]] bool is_missing() const override { return !outline().lack.note.empty(); }

  [[nodiscard]] Lack lack() const override {
    if (is_missing()) return outline().lack;
    return symbols().is_stripped && identity_.path.starts_with('/') ? Lack{stripped_note, identity_.path} : Lack{};
  }

 private:
  struct Outline {
    RangeIndex<std::uint64_t> segments{};  ///< Their addresses, by their places in the file.
    Lack lack{};
  };
  struct Symbols {
    std::vector<std::unique_ptr<ElfFile>> files;
    RangeIndex<ElfSymbol> index;
    bool is_stripped = true;
  };

  [[nodiscard]] std::unique_ptr<ElfFile> open() const { return search_->binary(identity_).file; }

  [[nodiscard]] std::unique_ptr<ElfFile> open_with_dwarf() const {
    auto file = open();
    if (!file || holds_dwarf(*file)) return file;
    auto separate = search_->debug_file(*file, identity_.path);
    return separate ? std::move(separate) : std::move(file);
  }

  [[nodiscard]] bool has_dwarf() const {
    return has_dwarf_.get([this] {
      const auto file = open_with_dwarf();
      return file && holds_dwarf(*file);
    });
  }

  [[nodiscard]] const Outline& outline() const {
    return outline_.get([this]() -> Outline {
      const auto [file, other_build] = search_->binary(identity_);
      if (!file && other_build.empty()) return {.lack = {missing_note, identity_.path}};
      if (!file) return {.lack = {other_build_note, other_build}};
      std::vector<RangeIndex<std::uint64_t>::Range> ranges;
      for (const auto& [offset, size, address] : file->segments()) ranges.push_back({offset, offset + size, address});
      if (counting_ == Counting::from_first_segment && !ranges.empty())
        ranges = {{0, ~std::uint64_t{0}, ranges.front().value}};
      return {RangeIndex<std::uint64_t>{std::move(ranges)}};
    });
  }

  /// By the program headers, since lld and mold give each segment another distance between its offset and its address.
  [[nodiscard]] std::optional<std::uint64_t> address_of(std::uint64_t offset) const {
    const auto* const segment = outline().segments.find(offset);
    return segment != nullptr ? std::optional{offset - segment->begin + segment->value} : std::nullopt;
  }

  [[nodiscard]] const Symbols& symbols() const {
    return symbols_.get([this] {
      Symbols read;
      const auto add = [&read](std::unique_ptr<ElfFile> file) {
        if (!file) return;
        read.is_stripped &= file->section(".symtab") == nullptr;
        read.files.push_back(std::move(file));
      };
      add(open());
      if (read.files.empty()) return read;
      if (read.is_stripped) add(search_->debug_file(*read.files.front(), identity_.path));
      if (read.is_stripped) add(embedded_symbols(*read.files.front()));
      read.index = read_symbols(read.files);
      for (const auto& file : read.files) file->close_descriptor();
      return read;
    });
  }

  [[nodiscard]] const std::unique_ptr<DebugInfo>& debug_info() const {
    return debug_info_.get([this] {
      const auto find_shared = [this](std::string_view name, const std::string& build_id) {
        return search_->debug_file(build_id, {name});
      };
      auto file = open_with_dwarf();
      return file ? std::make_unique<DebugInfo>(std::move(file), find_shared) : nullptr;
    });
  }

  [[nodiscard]] std::string_view demangled(const ElfSymbol& symbol) const {
    if (!symbol.is_stub && !may_be_mangled(symbol.name)) return symbol.name;
    const std::scoped_lock lock{mutex_};
    const auto [entry, is_new] = names_.try_emplace({symbol.name, symbol.is_stub});
    if (is_new) entry->second = demangle(symbol.name) + (symbol.is_stub ? "@plt" : "");
    return entry->second;
  }

  FileIdentity identity_;
  const FileSearch* search_;
  Counting counting_;
  Lazy<Outline> outline_;
  Lazy<Symbols> symbols_;
  Lazy<bool> has_dwarf_;
  mutable std::atomic_flag is_preparing_;
  Lazy<std::unique_ptr<DebugInfo>> debug_info_;
  Lazy<CallFrames> eh_frame_, debug_frame_;
  mutable std::mutex mutex_;  ///< For `names_`, and for libdw, which fills its own tables as it is asked.
  mutable absl::node_hash_map<std::pair<std::string_view, bool>, std::string> names_;
  mutable std::future<void> preparation_;  ///< Last, so that it is waited for before the rest is destroyed.
};

}  // namespace

std::unique_ptr<Code> binary_code(FileIdentity identity, const FileSearch& search, Counting counting) {
  return std::make_unique<Binary>(std::move(identity), search, counting);
}

}  // namespace tracebraid::symbols
