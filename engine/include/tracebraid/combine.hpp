#pragma once

#include <array>
#include <map>
#include <set>
#include <tracebraid/results.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// Orders rows by `compare`, cell by cell.
struct RowOrder {
  bool operator()(const Row& left, const Row& right) const;
};

/// Adds up the results of several runs, as their columns say. Neither order nor grouping changes the outcome.
///
/// Local columns are dropped, so threads are matched by name. A table of single cases keeps them instead, and gains
/// the column `trace`. A table with nothing but local columns is left out. So is a table or column that some of the
/// results lack, as those of an earlier release may; a note names it.
class Combiner {
 public:
  /// Throws `Error` for results that were made with other hooks or options than those before, that cover a part of a
  /// trace where those cover the whole, or that hold a run which has been added already.
  void add(Results results);
  /// For the intervals of a live source, in bounded memory. A table may appear late. Past some thousands of names in
  /// a table, the least are dropped, and a note says so. The intervals' own notes and gaps are left out.
  void add_interval(Results results);
  [[nodiscard]] Results finish() const;

 private:
  struct Part {
    Table table;
    std::map<Row, Row, RowOrder> by_key;

    void add(std::vector<Row> rows);
    [[nodiscard]] Table whole() const;
  };

  void add_run(CoveredRun run);
  void add_table(Table table, std::uint64_t runs);

  Results total_;
  std::map<std::string, Part> impl_;
  std::set<std::string> notes_;
  /// Indexes into `total_.covered`: by recording, and by the time of a run's first and of its last event.
  std::multimap<std::string, std::size_t> by_recording_;
  std::multimap<Time, std::size_t> by_end_;
  bool is_empty_ = true;
};

/// Makes two results fit to be set side by side: each is added up by name, over the columns that both have.
/// Throws `Error` where `Combiner` would, except that both may hold the same run.
std::array<Results, 2> comparable(Results before, Results after);

}  // namespace tracebraid

#pragma GCC visibility pop
