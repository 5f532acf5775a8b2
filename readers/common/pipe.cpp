#include "readers/common/pipe.hpp"

#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/common/decompressor.hpp"
#include "readers/common/temporary.hpp"

namespace tracebraid {
namespace {

namespace fs = std::filesystem;

/// Compression makes random bytes a little longer.
constexpr std::size_t slack_bytes = 1U << 18;
/// As much as may stand above a text trace in UTF-16.
constexpr std::uint64_t bytes_to_judge = 2 * limits::text_title.most;

/// The file itself, unless it is compressed. Then a new one with the start of its contents, if it gives enough to
/// judge.
fs::path expanded_start(const fs::path& path, const TemporaryFolder& folder) {
  const File file{path};
  const auto codec = codec_of(file.read(0, 8));
  if (!codec) return path;
  Decompressor decompressor{file, 0, *codec};
  std::ofstream out = folder.create("start");
  Unpacker unpacker{file.size()};
  while (decompressor.sound_bytes() < bytes_to_judge) {
    const std::string_view bytes = decompressor.next();
    if (bytes.empty()) return path;
    unpacker.write(out, bytes);
  }
  return folder.path() / "start";
}

}  // namespace

bool is_pipe(const fs::path& path) {
  std::error_code absent;
  return path == "-" || fs::is_fifo(path, absent) ||
         (fs::is_regular_file(path, absent) && fs::file_size(path, absent) == 0);
}

std::shared_ptr<const fs::path> copy_pipe(const fs::path& path, bool (*may_be_trace)(const fs::path& start)) {
  PipeInput input{path};
  return copy_pipe(input, may_be_trace);
}

std::shared_ptr<const fs::path> copy_pipe(PipeInput& input, bool (*may_be_trace)(const fs::path& start)) {
  struct Copy {
    TemporaryFolder folder;
    fs::path file = folder.path() / "data";
  };
  const auto copy = std::make_shared<Copy>();
  std::ofstream out = copy->folder.create("data");
  Unpacker unpacker{limits::unpacked_size.most};
  bool is_judged = false;
  for (std::uint64_t size_bytes = 0; !input.has_ended() || !input.pending().empty();) {
    if (!is_judged && size_bytes >= bytes_to_judge + slack_bytes) {
      is_judged = true;
      if (const fs::path start = expanded_start(copy->file, copy->folder); !may_be_trace(start)) {
        copy->file = start;
        break;
      }
    }
    if (input.pending().empty()) input.read(std::chrono::seconds{1});
    unpacker.write(out, input.pending());
    size_bytes += input.pending().size();
    input.drop(input.pending().size());
  }
  return {copy, &copy->file};
}

}  // namespace tracebraid
