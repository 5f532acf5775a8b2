#include "readers/common/kernel_symbols.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <mutex>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "engine/support/limits.hpp"
#include "readers/common/folder.hpp"

namespace tracebraid {
namespace {

/// The table gives no sizes. Past this distance an address is in none of the kernel's images, but in its heap, say.
constexpr std::uint64_t most_symbol_bytes = 1U << 20;
/// Lower symbols are offsets into each CPU's own variables, or were zeroed by `kptr_restrict`.
constexpr std::uint64_t least_address = 1U << 20;

struct Entry {
  std::uint64_t address = 0;
  std::string_view name;
  std::string_view module;
};

/// From "ffffffffc0a01000 t e1000_intr\t[e1000]".
std::optional<Entry> parse_line(std::string_view line) {
  Entry entry;
  const auto [end, error] = std::from_chars(line.begin(), line.end(), entry.address, 16);
  const std::string_view rest{end, line.end()};
  if (error != std::errc{} || rest.size() < 4 || entry.address < least_address) return std::nullopt;
  // Absolute symbols are no places, and ARM's "$x" and "$d" only mark code and data.
  if (rest[1] == 'A' || rest[1] == 'a' || rest[3] == '$') return std::nullopt;
  const auto bracket = rest.find('[', 3);
  entry.name = trimmed(rest.substr(0, bracket).substr(3));
  if (bracket != std::string_view::npos) entry.module = rest.substr(0, rest.find(']', bracket)).substr(bracket + 1);
  return entry;
}

class KernelSymbols final : public SymbolTable {
 public:
  explicit KernelSymbols(std::function<std::string()> read) : read_{std::move(read)} {}

  [[nodiscard]] std::optional<Symbol> find(std::uint64_t address) const override {
    std::call_once(loaded_, [this] { load(); });
    const auto after = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
    if (after == entries_.begin() || address - after[-1].address >= most_symbol_bytes) return std::nullopt;
    return Symbol{after[-1].name, after[-1].module, address - after[-1].address};
  }

 private:
  void load() const {
    text_ = read_();
    for (std::string_view rest = text_; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (const auto entry = parse_line(line)) entries_.push_back(*entry);
    }
    // The kernel lists the best of an address's names first.
    std::ranges::stable_sort(entries_, {}, &Entry::address);
    entries_.erase(std::ranges::unique(entries_, {}, &Entry::address).begin(), entries_.end());
  }

  std::function<std::string()> read_;
  mutable std::once_flag loaded_;
  mutable std::string text_;
  mutable std::vector<Entry> entries_;
};

}  // namespace

std::shared_ptr<const SymbolTable> kernel_symbols(std::function<std::string()> read) {
  return std::make_shared<const KernelSymbols>(std::move(read));
}

std::shared_ptr<const SymbolTable> given_kernel_symbols(const OpenOptions& options) {
  if (options.kallsyms.empty()) return nullptr;
  return kernel_symbols([path = options.kallsyms] { return read_symbol_file(path); });
}

std::string read_symbol_file(const std::filesystem::path& path) {
  constexpr std::size_t piece_bytes = 1U << 20;
  if (!is_file(path)) return {};
  std::string text;
  for (std::ifstream in{path, std::ios::binary}; in;) {
    if (text.size() > limits::metadata_size.most) throw FileError{path, limits::metadata_size.exceeded()};
    text.resize(text.size() + piece_bytes);
    in.read(&text[text.size() - piece_bytes], piece_bytes);
    text.resize(text.size() - piece_bytes + static_cast<std::size_t>(in.gcount()));
  }
  return text;
}

}  // namespace tracebraid
