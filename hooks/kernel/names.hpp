#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <string_view>
#include <tracebraid/kernel/facts.hpp>

namespace tracebraid::kernel {

/// What a system call does to descriptors, or with them.
enum class Effect : std::uint8_t {
  none,
  read,
  write,
  copy,
  send_file,
  open,
  socket,
  pipe,
  socket_pair,
  dup,
  dup3,
  fcntl,
  close,
  clone
};

struct KnownName : Name {
  Effect effect = Effect::none;
  bool is_real = true;  ///< False for a system call that the tracer could not name.
};

/// Gives each text one object, so that names are compared by address.
class NamePool {
 public:
  /// Goes on from a pool that no longer changes.
  explicit NamePool(std::shared_ptr<const NamePool> earlier = nullptr);

  const KnownName* get(std::string_view text);
  const KnownName* syscall(std::string_view text, bool is_real = true);

 private:
  using Index = absl::flat_hash_map<std::string, const KnownName*>;
  const KnownName* get(Index NamePool::* index, std::string_view text, Effect effect, bool is_real);

  std::shared_ptr<const NamePool> earlier_;
  std::uint32_t first_index_;
  std::deque<KnownName> names_;
  Index others_;
  Index syscalls_;
};

/// The name of a system call on an architecture as `uname -m` spells it: the bare number if we do not know that.
std::string syscall_name(std::string_view architecture, std::int64_t number);
std::string softirq_name(std::int64_t number);
/// "ENOENT" for -2.
std::string error_name(std::string_view architecture, std::int64_t result);

}  // namespace tracebraid::kernel
