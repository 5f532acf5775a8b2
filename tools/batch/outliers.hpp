#pragma once

#include <map>
#include <span>
#include <string>
#include <tracebraid/results.hpp>

#include "tools/batch/store.hpp"

namespace tracebraid::tools {

/// A few numbers that sum up any hook's results: of each table, the p99 and maximum of its distributions, or else the
/// total of its first sum.
std::map<std::string, std::int64_t> figures_of(const Results& results);

/// The table `traces`: a row for each, the furthest from the others first. `outcomes` are in the order of `shelves`.
Table trace_table(std::span<const Shelf> shelves, std::span<const Outcome> outcomes);

}  // namespace tracebraid::tools
