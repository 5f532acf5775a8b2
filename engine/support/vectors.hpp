#pragma once

namespace tracebraid {

/// False if the environment has `TRACEBRAID_NO_VECTORS`. Only the baseline of the architecture is then used.
bool may_use_vectors();

#ifdef __x86_64__
bool has_avx512();

template <class Loop>
[[gnu::target("avx512f,avx512dq,avx512vl"), gnu::flatten]] auto run_with_avx512(const Loop& loop) {
  return loop();
}
#endif

/// Runs a loop that is marked `omp simd`, as compiled for the widest vectors of this processor.
template <class Loop>
auto run_vectorised(const Loop& loop) {
#ifdef __x86_64__
  if (has_avx512()) return run_with_avx512(loop);
#endif
  return loop();
}

}  // namespace tracebraid
