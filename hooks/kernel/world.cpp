#include "hooks/kernel/world.hpp"

#include <utility>

namespace tracebraid::kernel {

World::World(const World& other)
    : kernels{other.kernels},
      task_count{other.task_count},
      names{other.names},
      seen{other.seen},
      has_losses{other.has_losses},
      saved_at{other.saved_at} {
  absl::flat_hash_map<const FileTable*, std::shared_ptr<FileTable>> tables;
  const auto copy_table = [&tables](std::shared_ptr<FileTable>& table) {
    if (!table) return;
    auto& copy = tables[table.get()];
    if (!copy) copy = std::make_shared<FileTable>(*table);
    table = copy;
  };
  absl::flat_hash_map<const Thread*, Task*> copies{{nullptr, nullptr}};
  const auto copy_of = [&](const Thread* thread) {
    const auto [entry, is_new] = copies.try_emplace(thread);
    if (is_new) {
      entry->second = &tasks.emplace_back(*static_cast<const Task*>(thread));
      entry->second->machine = &kernels[thread->machine->index];
      copy_table(entry->second->files);
    }
    return entry->second;
  };

  for (Kernel& kernel : kernels) {
    absl::erase_if(kernel.tasks, [](const auto& entry) { return entry.second->status == Status::dead; });
    for (auto& [tid, task] : kernel.tasks) task = copy_of(task);
    for (auto& [number, cpu] : kernel.cpus) {
      cpu.slice.thread = cpu.current = copy_of(cpu.current);
      cpu.idle = copy_of(cpu.idle);
    }
    kernel.nowhere.idle = copy_of(kernel.nowhere.idle);
    for (auto [task, wait] : std::exchange(kernel.waits, {})) {
      wait.thread = copy_of(task);
      wait.waker = copy_of(wait.waker);
      kernel.waits.emplace(copy_of(task), wait);
    }
    for (auto& [address, table] : kernel.dumped_tables) copy_table(table);
  }
}

}  // namespace tracebraid::kernel
