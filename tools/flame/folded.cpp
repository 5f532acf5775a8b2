#include <fmt/format.h>

#include <array>
#include <ostream>

#include "tools/flame/writers.hpp"

namespace tracebraid::tools {

void write_folded(std::ostream& out, std::span<const Profile> profiles) {
  // Functions of one name in two modules make one line.
  std::map<std::string, std::array<std::uint64_t, 2>> lines;
  for (std::size_t side = 0; side < profiles.size(); ++side) {
    const Profile& profile = profiles[side];
    std::vector<std::string> names;
    for (const Profile::Function& function : profile.functions) append_folded(names.emplace_back(), function.name);
    for (const Profile::Stack& stack : profile.stacks) {
      std::string line;
      append_folded(line, stack.comm);
      for (const std::uint32_t function : stack.functions) line.append(1, ';').append(names[function]);
      lines.try_emplace(lines.end(), std::move(line))->second.at(side) += stack.weight;
    }
  }
  for (const auto& [line, weights] : lines)
    out << line << fmt::format(" {}\n", fmt::join(std::span{weights}.first(profiles.size()), " "));
}

}  // namespace tracebraid::tools
