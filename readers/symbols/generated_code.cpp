#include <fmt/core.h>

#include <charconv>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "engine/support/file.hpp"
#include "readers/common/folder.hpp"
#include "readers/symbols/binary.hpp"
#include "readers/symbols/lazy.hpp"
#include "readers/symbols/range_index.hpp"

namespace tracebraid::symbols {
namespace {

constexpr std::string_view no_map_note =
    "Generated code has no names, since these could not be read: {}. Have the runtime write them (node "
    "--perf-basic-prof, java -XX:+DumpPerfMapAtExit, python -X perf), and put them in tmp below the folder of --symfs.";

std::optional<std::uint64_t> take_hexadecimal(std::string_view& line) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(line.begin(), line.end(), number, 16);
  if (error != std::errc{}) return std::nullopt;
  line = trimmed({end, line.end()});
  return number;
}

class GeneratedCode final : public Code {
 public:
  GeneratedCode(const std::string& path, const FileSearch& search) : Code{module_at(path)}, search_{&search} {}

  [[nodiscard]] std::optional<SymbolTable::Symbol> symbol(std::uint64_t address) const override {
    const auto* const found = functions().find(address);
    if (found == nullptr) return std::nullopt;
    return SymbolTable::Symbol{found->value, module().name, address - found->begin};
  }
  [[nodiscard]] bool is_missing() const override { return false; }
  [[nodiscard]] Lack lack() const override { return text().empty() ? Lack{no_map_note, module().path} : Lack{}; }

 private:
  using Functions = RangeIndex<std::string_view>;

  [[nodiscard]] const std::string& text() const {
    return text_.get([this] {
      const std::filesystem::path path = search_->perf_map(module().path);
      try {
        return is_file(path) ? read_metadata_file(path) : "";
      } catch (const FileError&) {
        return std::string{};
      }
    });
  }

  /// From lines such as "7f1398d3b000 f Script.hot loop".
  [[nodiscard]] const Functions& functions() const {
    return functions_.get([this] {
      std::vector<Functions::Range> ranges;
      for (std::string_view rest = text(); !rest.empty();) {
        std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        const auto begin = take_hexadecimal(line);
        const auto size = take_hexadecimal(line);
        if (begin && size && !line.empty()) ranges.push_back({*begin, *begin + *size, line});
      }
      // The file has no times. Where an address was used again, the later function has it.
      std::ranges::reverse(ranges);
      return Functions{std::move(ranges)};
    });
  }

  const FileSearch* search_;
  Lazy<std::string> text_;
  Lazy<Functions> functions_;
};

}  // namespace

std::unique_ptr<Code> generated_code(std::int64_t pid, const FileSearch& search) {
  return std::make_unique<GeneratedCode>(fmt::format("/tmp/perf-{}.map", pid), search);
}

}  // namespace tracebraid::symbols
