#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

struct Trace;
struct Layout;

enum class ByteOrder : std::uint8_t { little, big };
enum class Encoding : std::uint8_t { utf8, utf16, utf32 };

enum class Kind : std::uint8_t {
  integer,  ///< An enumeration, if it has labels.
  boolean,
  bits,  ///< A bit array. Its labels, if any, name bits.
  real,
  string,
  blob,
  structure,
  overlay,  ///< A union: every member starts at the same place.
  array,
  variant,
  optional,
};

/// How the length of a string, a blob or an array is found.
enum class Extent : std::uint8_t {
  fixed,       ///< `length` gives it.
  terminated,  ///< A zero code unit ends the string.
  slot,        ///< An earlier integer saved it in `source_slot`.
  prefixed,    ///< An integer, the last of `members`, stands just before the contents.
  located,     ///< A 32-bit word holds the contents' size in bytes (high half) and offset in the event.
  relative,    ///< As `located`, with the offset counted from the end of the word.
  rest,        ///< The contents run to the end of the event.
};

/// Inclusive. Signed bounds are held in two's complement.
struct Interval {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  [[nodiscard]] bool contains(std::uint64_t value) const { return value - low <= high - low; }
};

struct Label {
  std::string name;
  std::vector<Interval> values;
};

/// The name and binary form of a field, in any trace format.
struct FieldType {
  static constexpr std::uint32_t no_slot = ~std::uint32_t{0};

  std::string name;
  Kind kind = Kind::structure;
  bool hidden = false;  ///< Padding or bookkeeping, which visitors do not see.
  std::uint32_t alignment_bits = 1;
  std::uint32_t end_alignment_bits = 1;  ///< Padding after a field of varying size.

  std::uint32_t size_bits = 0;  ///< Of a number. 0 means LEB128.
  ByteOrder byte_order = ByteOrder::little;
  bool is_signed = false;
  bool bits_reversed = false;
  std::uint8_t base = 10;  ///< The base in which the tracer wants the number shown.
  std::shared_ptr<const std::vector<Label>> labels;

  Encoding encoding = Encoding::utf8;
  Extent extent = Extent::fixed;
  std::uint64_t length = 0;  ///< Elements of an array; bytes of a string or blob.

  /// A structure's members, a variant's options, or the one element type of an array or optional.
  std::vector<FieldType> members;
  std::vector<Interval> selected_by;  ///< Of an option: the selector's values that choose it.

  /// Lengths and selectors travel from the field that holds them to the field that needs them in numbered slots.
  std::uint32_t saved_slot = no_slot;
  std::uint32_t source_slot = no_slot;
  std::uint64_t role = 0;  ///< Meaningful only to the reader that made the type.

  /// Set by the layout compiler if the field can be skipped without looking at it.
  std::optional<std::uint64_t> fixed_bits;

  [[nodiscard]] bool is_integral() const { return kind <= Kind::bits; }
  [[nodiscard]] const FieldType& element() const { return members.front(); }
  /// Null if there is no visible member of that name.
  [[nodiscard]] const FieldType* member(std::string_view member_name) const;
  /// Whether `label`, one of `labels`, applies to a value of this type.
  [[nodiscard]] bool has_label(const Label& label, std::uint64_t value) const;
  /// For people: "u32", "string", "{ a: u8, b: s16[4] }".
  [[nodiscard]] std::string describe() const;
};

/// The groups of fields of an event, in the order in which they are stored.
enum class Scope : std::uint8_t { block, header, common_context, context, payload };

/// An event's name without what may stand in front of it: perf's "sched:", or a program's provider.
inline std::string_view short_name(std::string_view name) { return name.substr(name.find(':') + 1); }

struct EventType {
  std::string name;
  std::uint64_t id = 0;          ///< The tracer's own number for it.
  std::uint32_t index = 0;       ///< Its place in `TraceSet::types()`.
  const Trace* trace = nullptr;  ///< The trace that declares it.

  /// Structures, each of which may be absent. The header is kept only if later fields depend on it.
  std::shared_ptr<const FieldType> block, header, common_context, context, payload;
  std::uint32_t slot_count = 0;
  bool aligns_from_own_start = false;  ///< Otherwise alignment counts from the start of the block.
  /// The tracer's own bookkeeping, which state may follow, but which is never selected, counted or printed.
  bool is_auxiliary = false;
  std::shared_ptr<const Layout> layout;

  [[nodiscard]] const FieldType* scope(Scope which) const;
  /// The type at a path such as `a.b[2]`, `$payload.comm` or `$ctx.tid`, or null.
  /// A bare path is sought in the payload, then in the contexts.
  [[nodiscard]] const FieldType* find(std::string_view path) const;
  /// The names of the fields at the top of the payload and the contexts.
  [[nodiscard]] std::vector<std::string> field_names() const;
};

}  // namespace tracebraid

#pragma GCC visibility pop
