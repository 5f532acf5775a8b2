#pragma once

#include <optional>
#include <span>
#include <string>
#include <tracebraid/table.hpp>
#include <vector>

namespace tracebraid::tools {

/// One figure of one row, in two results. A row that one of them lacks has nothing there.
struct Change {
  std::string table;
  std::vector<std::string> keys;  ///< `name=value` for each key column.
  ColumnInfo column;
  std::optional<double> before, after;
  double weight = 0;  ///< The change, as a share of the column's total or greatest value.

  [[nodiscard]] std::string row() const;
  [[nodiscard]] std::string show(std::optional<double> value) const;
  /// "+12.5%", "new" or "gone".
  [[nodiscard]] std::string relative() const;
};

/// A rule such as `sched_latency[control-loop].p99_ns > +20%`.
class Threshold {
 public:
  /// Throws `UsageError`.
  explicit Threshold(std::string text);

  /// A sentence for each figure that is past the threshold. Throws `UsageError` if the rule matches none.
  [[nodiscard]] std::vector<std::string> breaches(std::span<const Change> changes) const;

 private:
  [[noreturn]] void fail(const std::string& cause) const;
  [[nodiscard]] bool matches_row(const Change& change) const;
  [[nodiscard]] double limit_for(const Change& change) const;
  [[nodiscard]] bool is_passed_by(const Change& change) const;

  std::string text_;
  std::string table_, column_;
  std::vector<std::string> selectors_;
  bool is_upper_ = true;
  bool is_inclusive_ = false;
  bool is_relative_ = false;  ///< The amount is a change, not a value.
  std::string amount_;
};

}  // namespace tracebraid::tools
