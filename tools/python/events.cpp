#include <algorithm>
#include <ranges>
#include <set>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "tools/python/event_cells.hpp"
#include "tools/python/sources.hpp"
#include "tools/shared/fields/columns.hpp"
#include "tools/shared/fields/current_thread.hpp"
#include "tools/shared/request/passes.hpp"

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

/// What an `EventBatches` hook is to make, and where that goes.
struct BatchRequest {
  const Schema* schema;
  std::span<const TypeColumns> types;  ///< By `EventType::index`.
  bool with_thread;
  BatchQueue* queue;
};

/// Gathers one worker's events, and makes a batch of them a column at a time.
class BatchMaker {
 public:
  BatchMaker(Setup& setup, const BatchRequest& request)
      : schema_{request.schema},
        types_{request.types},
        output_{&setup.ordered_output<BatchInOrder>(
            [queue = request.queue](BatchInOrder& chunk) { chunk.push_to(*queue); }, [this] { make_batch(); })} {
    const Subscription all = setup.subscribe("*", Priority::before_state);
    if (!request.with_thread) {
      all.call([this](const Event& event) { events_.push_back(event); });
      return;
    }
    all.call([this, current = tools::CurrentThread{setup}](const Event& event) {
      events_.push_back(event);
      const auto thread = current.of(event);
      threads_.push_back(thread ? ThreadCells{thread->tid, thread->pid, std::string{thread->comm.value_or("")}}
                                : ThreadCells{});
    });
  }

 private:
  struct ThreadCells {
    std::optional<std::int64_t> tid, pid;
    std::string comm;
  };

  void make_batch() {
    if (events_.empty()) return;
    RowBatch& batch = output_->batch.emplace(*schema_, events_.size());
    batch.rows = events_.size();
    write_threads(batch.columns);
    write_own_columns(events_, batch.columns);
    write_fields(events_, batch.columns);
    events_.clear();
    threads_.clear();
  }

  void write_threads(std::span<Column> columns) const {
    for (std::size_t row = 0; row < threads_.size(); ++row) {
      const auto& [tid, pid, comm] = threads_[row];
      if (tid) columns[tid_column].set_word(row, *tid);
      if (pid) columns[pid_column].set_word(row, *pid);
      if (!comm.empty()) columns[comm_column].set_text(row, comm);
    }
  }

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
  BatchInOrder* output_;
  std::vector<Event> events_;
  std::vector<ThreadCells> threads_;
};

struct EventBatches {
  BatchRequest request;

  void subscribe(Setup& setup) const { setup.keep<BatchMaker>(setup, request); }
};

}  // namespace

std::shared_ptr<Source> event_source(const TraceSet& traces, const tools::PassOptions& options,
                                     std::vector<std::string> fields, bool with_thread) {
  const Pass asked = tools::make_pass(options, traces, {"events"});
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
    Registry registry = builtin_hooks();
    registry.add_mergeable<EventBatches>("events", "", BatchRequest{&schema, *types, with_thread, &queue});
    run_into(queue, traces, std::move(registry), asked);
  };
  check_arguments(*source);
  return source;
}

}  // namespace tracebraid::python
