#pragma once

#include <functional>
#include <span>
#include <tracebraid/hook.hpp>
#include <tracebraid/kernel/facts.hpp>
#include <vector>

namespace tracebraid::kernel {

/// Completed system calls, gathered for those who take them in batches on the sideline.
class SyscallLog {
 public:
  using Listener = std::function<void(std::span<const Syscall>)>;

  explicit SyscallLog(OrderedSetup& setup) : sideline_{setup.sideline()} { calls_.reserve(job_size); }

  void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
  /// The call stays where it is until the next is added.
  [[gnu::always_inline]] const Syscall& add(const Syscall& call) {
    if (calls_.size() == calls_.capacity()) [[unlikely]] {
      hand_over();
    }
    // Spares the vector's own check, and the registers that its way to grow would take.
    if (calls_.size() == calls_.capacity()) __builtin_unreachable();
    return calls_.emplace_back(call);
  }
  void hand_over();

 private:
  static constexpr std::size_t job_size = 1024;

  std::vector<Syscall> calls_;
  std::vector<Listener> listeners_;
  std::function<void(std::function<void()>)> sideline_;
};

}  // namespace tracebraid::kernel
