#pragma once

#include <functional>
#include <ostream>
#include <span>
#include <string>
#include <tracebraid/table.hpp>

namespace tracebraid {

using AppendRow = std::function<void(const Row&, std::string& text)>;

/// Writes the text of each row, in order. A table can have millions, so `append_row` is called on several threads at
/// once, and only some thousand rows' text is held at a time.
void write_each_row(std::ostream& out, std::span<const Row> rows, const AppendRow& append_row);

}  // namespace tracebraid
