#include "tools/shared/request/environment.hpp"

#include <cstdlib>

namespace tracebraid::tools {

std::filesystem::path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::filesystem::path user_folder(const char* variable, const char* below_home) {
  if (const std::filesystem::path chosen = environment(variable); chosen.is_absolute()) return chosen / "tracebraid";
  const std::filesystem::path home = environment("HOME");
  return home.is_absolute() ? home / below_home / "tracebraid" : std::filesystem::path{};
}

}  // namespace tracebraid::tools
