#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "readers/temporary.hpp"

namespace tracebraid {

struct Unpacked {
  std::shared_ptr<TemporaryFolder> folder;  ///< Null if the file is no archive.
  std::string damage;                       ///< Why unpacking stopped early, if it did.
};

/// Unpacks a tar or zip archive. Throws `Error` if a member would land outside the folder, or past a limit.
Unpacked unpack(const std::filesystem::path& archive);

}  // namespace tracebraid
