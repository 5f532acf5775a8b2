#include "engine/decode/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tracebraid {
namespace {

/// Larger fields are left to the walker, whose arithmetic is checked.
constexpr std::uint64_t most_fixed_bits = std::uint64_t{1} << 32;

std::optional<std::uint64_t> members_bits(const FieldType& type) {
  std::uint64_t bits = 0;
  for (const FieldType& member : type.members) {
    if (!member.fixed_bits) return std::nullopt;
    bits = type.kind == Kind::overlay ? std::max(bits, *member.fixed_bits)
                                      : align_up(bits, member.alignment_bits) + *member.fixed_bits;
  }
  return bits;
}

std::optional<std::uint64_t> array_bits(const FieldType& type) {
  if (type.extent != Extent::fixed) return std::nullopt;
  if (type.length == 0) return 0;
  // Zero-size elements are walked, so that they count towards their limit.
  const std::uint64_t bits = type.element().fixed_bits.value_or(0);
  if (bits == 0) return std::nullopt;
  return (align_up(bits, type.element().alignment_bits) * (type.length - 1)) + bits;
}

std::optional<std::uint64_t> fixed_size(const FieldType& type) {
  if (type.saved_slot != FieldType::no_slot) return std::nullopt;
  if (type.kind <= Kind::real) return type.size_bits == 0 ? std::nullopt : std::optional{std::uint64_t{type.size_bits}};
  if (type.kind == Kind::array) return array_bits(type);
  if (type.kind == Kind::structure || type.kind == Kind::overlay) return members_bits(type);
  const bool is_bytes = type.kind == Kind::string || type.kind == Kind::blob;
  return is_bytes && type.extent == Extent::fixed ? std::optional{type.length * 8} : std::nullopt;
}

void settle(FieldType& type, unsigned depth) {
  if (depth > limits::nesting.most) throw Error{"a type is " + limits::nesting.exceeded()};
  if (type.length > limits::sequence_length.most) {
    throw Error{fmt::format("the length of \"{}\" is {}", type.name, limits::sequence_length.exceeded())};
  }
  // An option aligns itself once it is selected.
  const bool aligns_as_members = type.kind != Kind::variant && type.kind != Kind::optional;
  for (FieldType& member : type.members) {
    settle(member, depth + 1);
    if (aligns_as_members) type.alignment_bits = std::max(type.alignment_bits, member.alignment_bits);
  }
  if (type.extent == Extent::located || type.extent == Extent::relative) type.alignment_bits = 8;
  type.fixed_bits = fixed_size(type);
  if (type.fixed_bits > most_fixed_bits) type.fixed_bits.reset();
}

}  // namespace

void settle(FieldType& type) { settle(type, 0); }

std::shared_ptr<const FieldType> settled(FieldType type) {
  settle(type);
  return std::make_shared<const FieldType>(std::move(type));
}

std::optional<Layout::LoneField> Layout::lone_field() const {
  const auto is_whole_bytes = [](std::uint64_t bits) { return bits % 8 == 0 && bits < limits::block_size.most; };
  if (steps.size() != 1) return std::nullopt;
  const Step& step = steps.front();
  if (step.alignment_bits > 8 || !is_whole_bytes(step.skip_bits) || !is_whole_bytes(tail_bits)) return std::nullopt;
  return LoneField{&step, static_cast<std::uint32_t>(step.skip_bits / 8), static_cast<std::uint32_t>(tail_bits / 8)};
}

void LayoutBuilder::align(std::uint32_t alignment_bits) {
  if (known_alignment_bits_ == 0) {
    layout_.alignment_bits = known_alignment_bits_ = alignment_bits;
  } else if (alignment_bits <= known_alignment_bits_) {
    pending_.skip_bits = align_up(pending_.skip_bits, alignment_bits);
  } else {
    if (pending_.skip_bits != 0) flush(Layout::Step::Then::nothing, nullptr, 1);
    pending_.alignment_bits = known_alignment_bits_ = alignment_bits;
  }
}

void LayoutBuilder::flush(Layout::Step::Then then, const FieldType* type, std::uint32_t known_alignment_bits) {
  pending_.then = then;
  pending_.type = type;
  layout_.steps.push_back(std::exchange(pending_, {}));
  known_alignment_bits_ = known_alignment_bits;
}

void LayoutBuilder::add(const FieldType& type) {
  using Then = Layout::Step::Then;
  align(type.alignment_bits);
  if (type.fixed_bits) {
    pending_.skip_bits += *type.fixed_bits;
  } else if (type.kind == Kind::structure) {
    for (const FieldType& member : type.members) add(member);
  } else if (type.kind == Kind::string && type.extent == Extent::terminated && type.encoding == Encoding::utf8) {
    flush(Then::string, &type, 8);
    align(type.end_alignment_bits);
  } else {
    flush(type.is_integral() ? Then::save : Then::field, &type, 1);
  }
}

Layout LayoutBuilder::finish() const {
  Layout layout = layout_;
  if (pending_.alignment_bits > 1) {
    layout.steps.push_back(pending_);
  } else {
    layout.tail_bits = pending_.skip_bits;
  }
  return layout;
}

void compile(EventType& type) {
  LayoutBuilder builder;
  for (const auto* scope : {&type.header, &type.common_context, &type.context, &type.payload}) {
    if (*scope) builder.add(**scope);
  }
  type.layout = std::make_shared<const Layout>(builder.finish());
}

void TypeBudget::spend(const FieldType& type, unsigned depth) {
  if (depth > limits::nesting.most) throw Error{"a type is " + limits::nesting.exceeded()};
  // A long name costs as much memory as several types.
  spent_ += 1 + ((type.name.size() + (type.selected_by.size() * sizeof(Interval))) / sizeof(FieldType));
  if (spent_ > limits::field_types.most) throw Error{"the metadata is " + limits::field_types.exceeded()};
  for (const FieldType& member : type.members) spend(member, depth + 1);
}

FieldType integer_type(std::string name, unsigned size_bytes, bool is_signed, ByteOrder order) {
  FieldType type;
  type.name = std::move(name);
  type.kind = Kind::integer;
  type.alignment_bits = 8;
  type.size_bits = size_bytes * 8;
  type.is_signed = is_signed;
  type.byte_order = order;
  return type;
}

FieldType string_type(std::string name, Extent extent, std::uint64_t length) {
  FieldType type;
  type.name = std::move(name);
  type.kind = Kind::string;
  type.alignment_bits = 8;
  type.extent = extent;
  type.length = length;
  return type;
}

FieldType padding_type(std::uint64_t size_bytes) {
  FieldType type = string_type("", Extent::fixed, size_bytes);
  type.kind = Kind::blob;
  type.hidden = true;
  return type;
}

FieldType structure_type(std::vector<FieldType> members) {
  FieldType type;
  type.members = std::move(members);
  return type;
}

FieldType array_type(FieldType element, Extent extent, std::uint64_t length) {
  FieldType type;
  type.name = std::exchange(element.name, {});
  type.kind = Kind::array;
  type.extent = extent;
  type.length = length;
  type.byte_order = element.byte_order;
  type.members.push_back(std::move(element));
  return type;
}

}  // namespace tracebraid
