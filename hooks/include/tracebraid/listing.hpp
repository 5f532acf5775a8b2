#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/pass.hpp>
#include <vector>

#pragma GCC visibility push(default)

/// A row for each wait, call or the like, in bounded memory. This is what `tracebraid list` writes.
namespace tracebraid {

struct ListColumn {
  enum class Type : std::uint8_t { integer, text };

  std::string_view name;
  Type type = Type::integer;
  Unit unit = Unit::none;
};

/// Its column's type says which member counts. The text is as the trace has it, which need not be UTF-8.
struct ListCell {
  std::int64_t integer = 0;
  std::string_view text{};
  bool is_null = true;
};

/// Rows are put into chunks on all cores, and the chunks are then consumed in the order in which the rows end.
/// A chunk is as for `Setup::ordered_output`.
template <class Chunk>
struct ListingOf {
  /// Appends one row, which has a cell for each of `list_columns`. The cells last only for the call.
  using Encoder = std::function<void(std::span<const ListCell> row, Chunk& chunk)>;

  std::string kind;
  std::optional<Time> longer_than{};
  /// Called once for each worker, before the pass starts. No encoder is called on two threads at once.
  std::function<Encoder()> make_encoder{};
  /// Gets some whole rows. Calls never overlap, but they move between threads.
  /// What it throws reaches the caller of `run` as a `HookError`, unless it is an `OutputError`.
  std::function<void(Chunk& chunk)> consume{};
};
using Listing = ListingOf<std::string>;

namespace detail {

/// Where rows go, whatever the type of their chunks.
struct RowOutput {
  std::function<void(std::span<const ListCell>)> add;
  std::function<void()> consume{};  ///< Only for rows that are made in order.
};
/// Gets a worker's setup, or null for rows that are made in order.
using MakeRowOutput = std::function<RowOutput(Setup*)>;

void add_listing(Registry& registry, Pass& pass, std::string_view kind, std::optional<Time> longer_than,
                 const MakeRowOutput& make_output);

}  // namespace detail

/// "waits", "preemptions", "sleeps", "slices", "syscalls", "interrupts", "requests" and "spans".
std::vector<std::string> list_kinds();

/// `begin_ns`, `duration_ns`, `cpu`, `tid`, `comm` and `pid`, then the kind's own, then `host` if there are several.
/// Throws `UsageError`, with the near matches, for an unknown kind.
std::vector<ListColumn> list_columns(const TraceSet& traces, std::string_view kind);

/// Makes the pass list its rows; its range and filter narrow them. Throws as `list_columns` does.
/// The pass's options `list.from`, `list.to` and `list.key` choose the events of spans.
/// If the trace lacks the events for this kind, a note in the pass's results says what to record.
template <class Chunk = std::string>
void add_listing(Registry& registry, Pass& pass, const ListingOf<Chunk>& listing) {
  detail::add_listing(registry, pass, listing.kind, listing.longer_than, [listing](Setup* setup) {
    const auto own = std::make_shared<detail::OutputOf<Chunk>>(listing.consume);
    Chunk& chunk = setup != nullptr ? setup->ordered_output<Chunk>(listing.consume) : own->own;
    return detail::RowOutput{
        [&chunk, encode = listing.make_encoder()](std::span<const ListCell> row) { encode(row, chunk); },
        [own] { own->consume_own(); }};
  });
}

}  // namespace tracebraid

#pragma GCC visibility pop
