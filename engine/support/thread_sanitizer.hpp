#pragma once

#ifdef TRACEBRAID_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

/// ThreadSanitizer must be told that what comes before a job is handed over also comes before it runs.
/// Only the files that engine/CMakeLists.txt compiles for that purpose may use these.
namespace tracebraid {

#ifdef TRACEBRAID_THREAD_SANITIZER
inline void hand_over(void* token) { __tsan_release(token); }
inline void take_over(void* token) { __tsan_acquire(token); }
#else
inline void hand_over(void* /*token*/) {}
inline void take_over(void* /*token*/) {}
#endif

}  // namespace tracebraid
