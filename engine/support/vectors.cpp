#include "engine/support/vectors.hpp"

#include <cstdlib>

namespace tracebraid {

bool may_use_vectors() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment.
  return std::getenv("TRACEBRAID_NO_VECTORS") == nullptr;
}

#ifdef __x86_64__
bool has_avx512() {
  static const bool has = may_use_vectors() && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has;
}
#endif

}  // namespace tracebraid
