#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tracebraid/types.hpp>
#include <vector>

#include "engine/decode/walker.hpp"

namespace tracebraid {

/// A straight-line program that steps over fields, in which each run of fixed-size fields is one addition.
struct Layout {
  struct Step {
    enum class Then : std::uint8_t { nothing, string, save, field };

    std::uint64_t skip_bits = 0;
    std::uint32_t alignment_bits = 1;  ///< Applied before `skip_bits`.
    Then then = Then::nothing;
    const FieldType* type = nullptr;
  };

  std::uint32_t alignment_bits = 1;  ///< Of the first field. The steps start after it.
  std::vector<Step> steps;
  std::uint64_t tail_bits = 0;  ///< Fixed fields after the last step.

  /// The one field of varying size among fixed ones, with no padding that depends on it.
  struct LoneField {
    const Step* step;
    std::uint32_t before_bytes, after_bytes;
  };

  [[nodiscard]] bool is_fixed() const { return steps.empty(); }
  [[nodiscard]] std::optional<LoneField> lone_field() const;

  void skip(Walker& walker) const {
    for (const Step& step : steps) {
      walker.align(step.alignment_bits);
      walker.advance(step.skip_bits);
      if (step.then == Step::Then::string) {
        walker.terminated_string();
      } else if (step.then == Step::Then::save) {
        walker.integer(*step.type);
      } else if (step.then == Step::Then::field) {
        walker.skip(*step.type);
      }
    }
    walker.advance(tail_bits);
  }
};

/// Compiles fields, one after the other, into a `Layout`. They must outlive it.
class LayoutBuilder {
 public:
  void align(std::uint32_t alignment_bits);
  void add(const FieldType& type);
  void skip(std::uint64_t bits) { pending_.skip_bits += bits; }
  [[nodiscard]] Layout finish() const;

 private:
  void flush(Layout::Step::Then then, const FieldType* type, std::uint32_t known_alignment_bits);

  Layout layout_;
  Layout::Step pending_;
  std::uint32_t known_alignment_bits_ = 0;  ///< Of the place where `pending_` starts to skip; 0 before any field.
};

/// Works out the alignments and fixed sizes in a type that a reader has built. Throws `Error` past a limit.
void settle(FieldType& type);
std::shared_ptr<const FieldType> settled(FieldType type);

/// Gives an event type, whose scopes are settled, its layout.
void compile(EventType& type);

/// Steps over one event and returns where its fields begin.
inline std::uint64_t skip_event(const EventType& type, Walker& walker) {
  walker.align(type.layout->alignment_bits);
  walker.event_start = walker.position;
  walker.empty_elements = 0;
  std::fill_n(walker.slots, type.slot_count, 0);
  type.layout->skip(walker);
  return walker.event_start;
}

/// Counts the field types that metadata expands to, since a few aliases can describe billions.
class TypeBudget {
 public:
  /// Charges for a copy of `type`. Throws `Error` past the limits on count and nesting.
  void spend(const FieldType& type, unsigned depth = 0);

 private:
  std::uint64_t spent_ = 0;
};

// Byte-aligned building blocks for readers.
FieldType integer_type(std::string name, unsigned size_bytes, bool is_signed, ByteOrder order);
FieldType string_type(std::string name, Extent extent = Extent::terminated, std::uint64_t length = 0);
FieldType padding_type(std::uint64_t size_bytes);
FieldType structure_type(std::vector<FieldType> members);
FieldType array_type(FieldType element, Extent extent, std::uint64_t length = 0);

}  // namespace tracebraid
