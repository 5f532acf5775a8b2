#pragma once

#include <filesystem>

namespace tracebraid::tools {

/// Makes Ctrl-C and its like end the process at once, after removing temporary files. Call it before any thread starts.
void handle_signals();

/// A file that is removed when this object goes, or when a signal ends the process.
class Scrap {
 public:
  /// A hidden name beside `target`, from which it can be renamed.
  explicit Scrap(const std::filesystem::path& target);
  Scrap(const Scrap&) = delete;
  Scrap& operator=(const Scrap&) = delete;
  ~Scrap();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tracebraid::tools
