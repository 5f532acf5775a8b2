#pragma once

#include <span>
#include <tracebraid/table.hpp>

namespace tracebraid {

struct Criterion {
  std::size_t column;
  bool descends;
};

/// A stable sort, by `compare` on each criterion in turn.
void sort_rows(std::vector<Row>& rows, std::span<const Criterion> criteria);

}  // namespace tracebraid
