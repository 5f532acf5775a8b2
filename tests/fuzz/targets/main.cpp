#include <cstdint>
#include <cstdlib>
#include <map>

#include "tests/fuzz/targets/targets.hpp"

namespace tracebraid::fuzz {
namespace {

using Target = void (*)(const std::string& input);

/// All fuzzers are this one program. FUZZ_TARGET names a target, or else a format whose whole traces are the input.
Target chosen_target() {
  const std::map<std::string, Target> targets{
      {"metadata", metadata},    {"definitions", definitions}, {"pipe", live_pipe},    {"relay", relay_answers},
      {"symbols", symbol_files}, {"results", saved_results},   {"requests", requests},
  };
  const char* const name = std::getenv("FUZZ_TARGET");
  return name != nullptr && targets.contains(name) ? targets.at(name) : trace_files;
}

}  // namespace
}  // namespace tracebraid::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = tracebraid::fuzz::chosen_target();
  target({data, data + size});
  return 0;
}
