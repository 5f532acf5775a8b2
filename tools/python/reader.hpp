#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <variant>

#include "tools/python/column.hpp"
#include "tools/python/warnings.hpp"

/// A pass pushes its rows, and Arrow pulls them. So the pass runs on a thread of its own, behind a short queue.
namespace tracebraid::python {

/// How long Ctrl-C may go unnoticed.
inline constexpr std::chrono::milliseconds interrupt_check_period{50};

class BatchQueue {
 public:
  using Item = std::variant<RowBatch, Warning>;

  /// Waits while the queue is full. Once it is cancelled, items are dropped.
  void push(Item item);
  /// Says that nothing more will be pushed, and why, if that is a failure.
  void close(std::exception_ptr failure);
  /// Nothing if the time runs out, or at the end. After the last item it throws the failure, if there is one.
  std::optional<Item> pop(std::chrono::milliseconds timeout, bool& has_ended);

  void cancel() { cancelled_.request_stop(); }
  [[nodiscard]] std::stop_token cancellation() const { return cancelled_.get_token(); }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Item> items_;
  std::size_t rows_ = 0;
  bool is_closed_ = false;
  std::exception_ptr failure_;
  std::stop_source cancelled_;
};

/// A batch on its way from the worker that filled it to its place in the queue: a chunk of ordered output.
struct BatchInOrder {
  std::optional<RowBatch> batch;

  [[nodiscard]] bool empty() const { return !batch; }
  void clear() { batch.reset(); }
  void push_to(BatchQueue& queue);
};

/// Rows that can be read any number of times, also at once.
struct Source {
  Schema schema;
  /// Pushes all rows. When the queue is cancelled it ends soon, and may throw.
  std::function<void(const Schema&, BatchQueue&)> produce;
  unsigned threads = 1;  ///< As in `Pass`.
};

/// What a reader needs of Python. Both are called on the thread that reads, and either may throw.
struct Interpreter {
  void (*check_interrupt)();
  void (*warn)(const Warning&);
};

/// One reading of a source. The pass starts when the first batch is asked for, and stops when the reader goes.
class Reader {
 public:
  /// With `uses_labels`, the text columns that have labels come as `ColumnType::label`, and the others share strings.
  Reader(std::shared_ptr<const Source> source, Interpreter interpreter, bool uses_labels);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { cancel(); }

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] unsigned threads() const { return source_->threads; }
  /// Nothing after the last batch. Throws what the pass threw.
  std::optional<RowBatch> next();
  void cancel() { queue_.cancel(); }

 private:
  void produce();

  std::shared_ptr<const Source> source_;
  Schema schema_;
  Interpreter interpreter_;
  std::chrono::steady_clock::time_point next_check_;
  BatchQueue queue_;
  std::jthread producer_;  ///< Last, so that it is joined before the rest goes.
};

}  // namespace tracebraid::python
