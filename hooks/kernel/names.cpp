#include "hooks/kernel/names.hpp"

#include <seccomp.h>

#include <cstdlib>
#include <cstring>
#include <map>

namespace tracebraid::kernel {
namespace {

Effect effect_of(std::string_view name) {
  using enum Effect;
  static const std::map<std::string_view, Effect> effects{{"read", read},
                                                          {"pread", read},
                                                          {"pread64", read},
                                                          {"readv", read},
                                                          {"preadv", read},
                                                          {"preadv2", read},
                                                          {"recv", read},
                                                          {"recvfrom", read},
                                                          {"recvmsg", read},
                                                          {"write", write},
                                                          {"pwrite", write},
                                                          {"pwrite64", write},
                                                          {"writev", write},
                                                          {"pwritev", write},
                                                          {"pwritev2", write},
                                                          {"send", write},
                                                          {"sendto", write},
                                                          {"sendmsg", write},
                                                          {"splice", copy},
                                                          {"copy_file_range", copy},
                                                          {"sendfile", send_file},
                                                          {"sendfile64", send_file},
                                                          {"open", open},
                                                          {"openat", open},
                                                          {"openat2", open},
                                                          {"creat", open},
                                                          {"socket", socket},
                                                          {"accept", socket},
                                                          {"accept4", socket},
                                                          {"pipe", pipe},
                                                          {"pipe2", pipe},
                                                          {"socketpair", socket_pair},
                                                          {"dup", dup},
                                                          {"dup2", dup},
                                                          {"dup3", dup3},
                                                          {"fcntl", fcntl},
                                                          {"fcntl64", fcntl},
                                                          {"close", close},
                                                          {"clone", clone}};
  const auto found = effects.find(name);
  return found == effects.end() ? none : found->second;
}

/// 0 if unknown, which libseccomp would take for this machine's.
std::uint32_t seccomp_architecture(std::string_view name) {
  if (name.size() == 4 && name.starts_with('i') && name.ends_with("86")) return SCMP_ARCH_X86;
  if (name == "arm64" || name.starts_with("aarch64")) return SCMP_ARCH_AARCH64;
  if (name.starts_with("arm")) return SCMP_ARCH_ARM;
  return seccomp_arch_resolve_name(std::string{name}.c_str());
}

}  // namespace

std::string_view to_string(Status status) {
  return std::array{"unknown", "running", "runnable", "sleeping", "blocked", "dead"}[static_cast<std::size_t>(status)];
}

std::string_view to_string(Mode mode) {
  return std::array{
      "unknown", "user", "syscall", "trap", "interrupt", "softirq", "kernel", "idle"}[static_cast<std::size_t>(mode)];
}

NamePool::NamePool(std::shared_ptr<const NamePool> earlier)
    : earlier_{std::move(earlier)},
      first_index_{earlier_ ? earlier_->first_index_ + static_cast<std::uint32_t>(earlier_->names_.size()) : 0} {}

const KnownName* NamePool::get(Index NamePool::* index, std::string_view text, Effect effect, bool is_real) {
  for (const NamePool* pool = this; pool != nullptr; pool = pool->earlier_.get()) {
    const auto found = (pool->*index).find(absl::string_view{text.data(), text.size()});
    if (found != (pool->*index).end()) return found->second;
  }
  names_.push_back({{std::string{text}, first_index_ + static_cast<std::uint32_t>(names_.size())}, effect, is_real});
  return (this->*index)[names_.back().text] = &names_.back();
}

const KnownName* NamePool::get(std::string_view text) { return get(&NamePool::others_, text, Effect::none, true); }

const KnownName* NamePool::syscall(std::string_view text, bool is_real) {
  return get(&NamePool::syscalls_, text, effect_of(text), is_real);
}

std::string syscall_name(std::string_view architecture, std::int64_t number) {
  const std::uint32_t token = seccomp_architecture(architecture);
  if (token == 0) return std::to_string(number);
  // Negative numbers are libseccomp's own inventions.
  const bool is_in_range = number >= 0 && number <= 0x7FFF'FFFF;
  const std::unique_ptr<char, decltype(&std::free)> name{
      is_in_range ? seccomp_syscall_resolve_num_arch(token, static_cast<int>(number)) : nullptr, std::free};
  return name ? name.get() : "unknown_" + std::to_string(number);
}

std::string softirq_name(std::int64_t number) {
  constexpr std::array names{"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                             "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
  return number >= 0 && number < std::ssize(names) ? names[static_cast<std::size_t>(number)] : std::to_string(number);
}

std::string error_name(std::string_view architecture, std::int64_t result) {
  constexpr std::array kernel_only{"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
                                   "ERESTART_RESTARTBLOCK"};
  constexpr std::int64_t last_universal = 34;
  const std::int64_t code = -result;
  if (code >= 512 && code - 512 < std::ssize(kernel_only)) return kernel_only[static_cast<std::size_t>(code - 512)];
  const bool has_own_numbers = architecture.starts_with("mips") || architecture.starts_with("sparc") ||
                               architecture.starts_with("alpha") || architecture.starts_with("parisc");
  const char* const name = code > last_universal && has_own_numbers ? nullptr : strerrorname_np(static_cast<int>(code));
  return name != nullptr ? name : std::to_string(result);
}

}  // namespace tracebraid::kernel
