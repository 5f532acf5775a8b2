#include <algorithm>
#include <tracebraid/cursor.hpp>
#include <tracebraid/open.hpp>

#include "tests/fuzz/bundle.hpp"
#include "tests/fuzz/targets/support.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/writers/bytes.hpp"

namespace tracebraid::fuzz {
namespace {

bool stays_in_folder(std::string_view name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '/' || letter == '.' || letter == '-';
  };
  return !name.starts_with('/') && name.find("..") == std::string_view::npos && std::ranges::all_of(name, is_plain);
}

/// Returns false if the names cannot all be files.
bool write_bundle(std::string_view bundle, const std::filesystem::path& folder) {
  std::filesystem::remove_all(folder);
  for (auto mark = bundle.find(file_mark); mark != std::string_view::npos; mark = bundle.find(file_mark)) {
    bundle.remove_prefix(mark + file_mark.size());
    const std::string_view file = bundle.substr(0, bundle.find(file_mark));
    const std::string_view name = file.substr(0, file.find('\n'));
    if (name.size() == file.size() || !stays_in_folder(name)) continue;
    try {
      writers::write_file(folder / name, file.substr(name.size() + 1));
    } catch (const std::runtime_error&) {
      return false;
    }
  }
  return true;
}

}  // namespace

void trace_files(const std::string& input) {
  const auto folder = scratch() / "trace";
  TraceSet traces;
  if (!write_bundle(input, folder) || !attempt([&] { traces = open({folder}, {.symfs = RECORDED_BINARIES}); })) return;
  run(traces, all_hooks(), reading_pass(traces));
  Cursor cursor{traces};
  cursor.advance(-3, From::end);
}

}  // namespace tracebraid::fuzz
