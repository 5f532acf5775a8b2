#pragma once

#include <map>
#include <tracebraid/results.hpp>
#include <vector>

namespace tracebraid {

/// Adds up the results of several runs, as their columns say. Neither order nor grouping changes the outcome.
///
/// Local columns are dropped, so threads are matched by name. A table of single cases keeps them instead, and gains
/// the column `trace`. A table with nothing but local columns is left out.
class Combiner {
 public:
  /// Throws `Error` for results that were made with other hooks or options than those before.
  void add(Results results);
  [[nodiscard]] Results finish() const;

 private:
  struct RowOrder {
    bool operator()(const Row& left, const Row& right) const;
  };
  struct Part {
    Table table;
    std::map<Row, Row, RowOrder> by_key;
  };

  static void add_rows(Part& part, Table table);

  Results total_;
  std::map<std::string, Part> parts_;
  bool is_empty_ = true;
};

}  // namespace tracebraid
