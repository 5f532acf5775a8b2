#include <algorithm>
#include <cstring>
#include <ranges>
#include <set>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/request.hpp"
#include "tools/print/columns.hpp"
#include "tools/print/current_thread.hpp"
#include "tools/print/renderers.hpp"
#include "tools/python/event_cells.hpp"
#include "tools/python/sources.hpp"

namespace tracebraid::python {
namespace {

/// The places of the columns that come before the fields. The last three are there only with the thread.
enum OwnColumn : std::uint8_t { time_column, cpu_column, name_column, tid_column, pid_column, comm_column };

Schema own_columns(const TraceSet& traces, bool with_thread) {
  Schema schema{{tools::counts_ticks(traces) ? "time_ticks" : "time_ns"}, {"cpu"}, {"name", ColumnType::text}};
  if (with_thread) schema.insert(schema.end(), {{"thread_tid"}, {"thread_pid"}, {"thread_comm", ColumnType::text}});
  return schema;
}

struct TypeColumns {
  std::size_t label = 0;  ///< Of its name.
  EventCells cells;
};

/// An event's thread, on its way from the hook that knows it to the renderer. Its name and a zero byte follow.
struct ThreadEntry {
  std::optional<std::int64_t> tid, pid;
  std::size_t comm_bytes = 0;
};

std::string thread_entry(const std::optional<tools::ThreadIdentity>& thread) {
  const std::string comm = valid_utf8(thread ? thread->comm.value_or("") : "");
  const ThreadEntry entry = thread ? ThreadEntry{thread->tid, thread->pid, comm.size()} : ThreadEntry{};
  return std::string{reinterpret_cast<const char*>(&entry), sizeof entry} + comm;
}

void write_threads(std::string_view entries, std::span<Column> columns) {
  for (std::size_t row = 0; !entries.empty(); ++row) {
    ThreadEntry entry;
    std::memcpy(&entry, entries.data(), sizeof entry);
    if (entry.tid) columns[tid_column].set_word(row, *entry.tid);
    if (entry.pid) columns[pid_column].set_word(row, *entry.pid);
    if (entry.comm_bytes != 0) columns[comm_column].set_bytes(row, entries.substr(sizeof entry, entry.comm_bytes));
    entries.remove_prefix(sizeof entry + entry.comm_bytes + 1);
  }
}

class BatchRenderer final : public Renderer {
 public:
  /// `types` is by `EventType::index`.
  BatchRenderer(const Schema& schema, std::span<const TypeColumns> types, BatchQueue& queue)
      : schema_{&schema}, types_{types}, queue_{&queue} {}

  void render(std::span<const Event> events, std::string& bytes) const override {
    std::string number;
    RowBatch& batch = pending_.start(*schema_, events.size(), number);
    batch.rows = events.size();
    write_threads(bytes, batch.columns);
    write_own_columns(events, batch.columns);
    write_fields(events, batch.columns);
    bytes = number;
  }
  void write(std::span<const Event> /*events*/, std::string_view bytes) override { pending_.release(bytes, *queue_); }

 private:
  void write_own_columns(std::span<const Event> events, std::span<Column> columns) const {
    const auto rows = std::views::iota(std::size_t{0}, events.size());
    const auto label_of = [events, types = types_](std::size_t row) { return types[events[row].type_index()].label; };
    columns[time_column].set_words(rows, [events](std::size_t row) { return events[row].time().count(); });
    columns[cpu_column].set_words(rows, [events](std::size_t row) { return events[row].cpu(); });
    if (columns[name_column].type() == ColumnType::label) {
      columns[name_column].set_words(rows, label_of);
    } else {
      for (const std::size_t row : rows)
        columns[name_column].set_bytes(row, (*schema_)[name_column].labels[label_of(row)]);
    }
  }

  void write_fields(std::span<const Event> events, std::span<Column> columns) const {
    std::vector<std::vector<std::uint32_t>> rows_by_type(types_.size());
    for (std::uint32_t row = 0; row < events.size(); ++row) {
      const Event& event = events[row];
      rows_by_type[event.type_index()].push_back(row);
      types_[event.type_index()].cells.write_rest(event, row, columns);
    }
    for (std::size_t type = 0; type < types_.size(); ++type) {
      if (!rows_by_type[type].empty()) types_[type].cells.write_words(events, rows_by_type[type], columns);
    }
  }

  const Schema* schema_;
  std::span<const TypeColumns> types_;
  BatchQueue* queue_;
  mutable PendingBatches pending_;
};

}  // namespace

std::shared_ptr<Source> event_source(const TraceSet& traces, const tools::PassOptions& options,
                                     std::vector<std::string> fields, bool with_thread) {
  const Pass asked = tools::make_pass(options, traces, {});
  const auto chosen = selected_types(traces, asked.selection);
  auto types = std::make_shared<std::vector<TypeColumns>>(traces.types().size());
  auto source = std::make_shared<Source>(Source{own_columns(traces, with_thread), {}, options.threads});
  std::set<std::string> names;
  for (const EventType* type : chosen) names.insert(valid_utf8(type->name));
  auto& labels = source->schema[name_column].labels;
  labels.assign(names.begin(), names.end());
  for (const EventType* type : chosen)
    (*types)[type->index].label = std::ranges::lower_bound(labels, valid_utf8(type->name)) - labels.begin();

  const bool is_narrowed = !options.events.empty() || !options.filter.empty();
  const Schema own = source->schema;
  const auto is_own = [&own](const std::string& name) {
    return std::ranges::count(own, name, &ColumnSchema::name) != 0;
  };
  std::erase_if(fields, is_own);
  for (const std::string& path : tools::expand_columns(chosen, fields, "fields", is_narrowed)) {
    if (tools::is_leading(path)) continue;
    if (path == tools::whole_payload) throw UsageError{"fields: \"$payload\" is for CSV; \"*\" stands for all fields"};
    const ColumnType column_type = column_type_of(chosen, path);
    for (const EventType* type : chosen)
      (*types)[type->index].cells.add_field(*type, path, source->schema.size(), column_type);
    source->schema.push_back({valid_utf8(is_own(path) ? "$payload." + path : path), column_type});
  }

  source->produce = [traces, types, with_thread, asked](const Schema& schema, BatchQueue& queue) {
    BatchRenderer renderer{schema, *types, queue};
    Registry registry = builtin_hooks();
    Pass pass = asked;
    pass.renderer = &renderer;
    registry.add_mergeable<tools::ThreadSpeller>("with-thread", "", &thread_entry);
    if (with_thread) pass.hooks.emplace_back("with-thread");
    run_into(queue, traces, std::move(registry), std::move(pass));
  };
  check_arguments(*source);
  return source;
}

}  // namespace tracebraid::python
