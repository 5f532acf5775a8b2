#include "hooks/kernel/syscall_log.hpp"

#include <algorithm>
#include <utility>

namespace tracebraid::kernel {

void SyscallLog::hand_over() {
  if (!listeners_.empty() && !calls_.empty()) {
    sideline_([this, calls = std::exchange(calls_, {})] {
      // Few enough that they are still in the first-level cache for the second listener.
      constexpr std::size_t batch_size = 128;
      for (std::size_t first = 0; first < calls.size(); first += batch_size) {
        const auto batch = std::span{calls}.subspan(first, std::min(batch_size, calls.size() - first));
        for (const Listener& listener : listeners_) listener(batch);
      }
    });
  }
  calls_.clear();
  calls_.reserve(job_size);
}

}  // namespace tracebraid::kernel
