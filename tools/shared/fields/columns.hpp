#pragma once

#include <span>
#include <string>
#include <string_view>
#include <tracebraid/types.hpp>
#include <vector>

/// Events as a table, for CSV and for Python. The name of a field's column is a path that `EventType::find` takes.
namespace tracebraid::tools {

/// The column that holds the whole payload as JSON.
inline constexpr std::string_view whole_payload = "$payload";

/// Whether the column is one of the event's own, which hides a field of that name.
bool is_leading(std::string_view column);

/// `named`, in which "*" becomes all other fields of the `chosen` types.
/// Throws `UsageError` for a name that none of them has; its message calls the list of names `option`.
std::vector<std::string> expand_columns(std::span<const EventType* const> chosen, const std::vector<std::string>& named,
                                        std::string_view option, bool is_narrowed);

}  // namespace tracebraid::tools
