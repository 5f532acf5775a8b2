#include "tools/python/reader.hpp"

namespace tracebraid::python {
namespace {

std::size_t rows_in(const BatchQueue::Item& item) {
  const auto* const batch = std::get_if<RowBatch>(&item);
  return batch != nullptr ? batch->rows : 0;
}

}  // namespace

void BatchQueue::push(Item item) {
  // Batches are mostly of some thousand rows, but events of one time can make one of a million.
  constexpr std::size_t most_items = 16;
  constexpr std::size_t enough_rows = 1 << 17;
  std::unique_lock lock{mutex_};
  if (!changed_.wait(lock, cancellation(), [this] { return items_.size() < most_items && rows_ < enough_rows; }))
    return;
  rows_ += rows_in(item);
  items_.push_back(std::move(item));
  changed_.notify_all();
}

void BatchQueue::close(std::exception_ptr failure) {
  const std::scoped_lock lock{mutex_};
  is_closed_ = true;
  failure_ = std::move(failure);
  changed_.notify_all();
}

std::optional<BatchQueue::Item> BatchQueue::pop(std::chrono::milliseconds timeout, bool& has_ended) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, timeout, [this] { return is_closed_ || !items_.empty(); });
  has_ended = is_closed_ && items_.empty();
  if (has_ended && failure_) std::rethrow_exception(failure_);
  if (items_.empty()) return std::nullopt;
  Item item = std::move(items_.front());
  items_.pop_front();
  rows_ -= rows_in(item);
  changed_.notify_all();
  return item;
}

void BatchInOrder::push_to(BatchQueue& queue) {
  if (!batch) return;
  batch->finish();
  queue.push(std::move(*batch));
}

Reader::Reader(std::shared_ptr<const Source> source, Interpreter interpreter, bool uses_labels)
    : source_{std::move(source)}, schema_{source_->schema}, interpreter_{interpreter} {
  for (ColumnSchema& column : schema_) {
    if (uses_labels && !column.labels.empty()) column.type = ColumnType::label;
    column.shares_strings = uses_labels;
  }
}

void Reader::produce() {
  try {
    source_->produce(schema_, queue_);
    queue_.close(nullptr);
  } catch (...) {
    queue_.close(std::current_exception());
  }
}

std::optional<RowBatch> Reader::next() {
  if (!producer_.joinable()) producer_ = std::jthread{[this] { produce(); }};
  for (bool has_ended = false; !has_ended;) {
    if (const auto now = std::chrono::steady_clock::now(); now >= next_check_) {
      interpreter_.check_interrupt();
      next_check_ = now + interrupt_check_period;
    }
    std::optional<BatchQueue::Item> item = queue_.pop(interrupt_check_period, has_ended);
    if (!item) continue;
    if (auto* const batch = std::get_if<RowBatch>(&*item)) return std::move(*batch);
    interpreter_.warn(std::get<Warning>(*item));
  }
  return std::nullopt;
}

}  // namespace tracebraid::python
