#include "engine/decode/walker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>

namespace tracebraid {
namespace {

unsigned unit_bytes(const FieldType& type) { return 1U << static_cast<unsigned>(type.encoding); }

std::size_t find_terminator(std::string_view bytes, unsigned unit) {
  if (unit == 1) return bytes.find('\0');
  for (std::size_t at = 0; at + unit <= bytes.size(); at += unit) {
    if (bytes.substr(at, unit).find_first_not_of('\0') == std::string_view::npos) return at;
  }
  return std::string_view::npos;
}

/// An IEEE 754 number of a size that C++ has no type for, from its top `width` bits.
double widen_real(std::uint64_t bits, unsigned width, unsigned exponent_bits) {
  const unsigned fraction_bits = width - 1 - exponent_bits;
  const auto exponent = static_cast<int>(bits >> fraction_bits & low_mask(exponent_bits));
  const double fraction =
      std::ldexp(static_cast<double>(bits & low_mask(fraction_bits)), -static_cast<int>(fraction_bits));
  const auto bias = static_cast<int>(low_mask(exponent_bits - 1));
  double size = exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
  if (exponent == 2 * bias + 1) size = fraction == 0 ? INFINITY : NAN;
  return (bits >> (width - 1)) != 0 ? -size : size;
}

template <class Letter, class Unit>
std::string recode(std::string_view stored, ByteOrder order) {
  std::basic_string<Letter> units;
  for (std::size_t at = 0; at + sizeof(Unit) <= stored.size(); at += sizeof(Unit)) {
    units += static_cast<Letter>(load<Unit>(&stored[at], order));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace

std::string to_utf8(std::string_view stored, const FieldType& type) {
  if (type.encoding == Encoding::utf16) return recode<char16_t, std::uint16_t>(stored, type.byte_order);
  if (type.encoding == Encoding::utf32) return recode<char32_t, std::uint32_t>(stored, type.byte_order);
  return std::string{stored};
}

void Walker::fail_past_end() const { throw DecodeError{"a field runs past the end of the data", position, true}; }

std::uint64_t Walker::unusual_integer(const FieldType& type) {
  std::uint64_t value = 0;
  unsigned width = type.size_bits;
  if (width != 0) {
    advance(width);
    std::uint64_t stored = load_bits(data, position - width, width, type.byte_order);
    for (unsigned bit = 0; bit < width; ++bit, stored >>= 1U) value = value << 1U | (stored & 1U);
  } else {
    for (bool more = true; more; width += 7) {
      advance(8);
      const std::uint64_t byte = data[(position / 8) - 1];
      if (width == 63 && byte != 0 && byte != (type.is_signed ? 0x7F : 1)) {
        throw DecodeError{"a variable-length integer does not fit in 64 bits", position};
      }
      value |= (byte & 0x7FU) << width;
      more = byte >= 0x80;
    }
  }
  return type.is_signed ? sign_extend(value, std::min(width, 64U)) : value;
}

double Walker::real(const FieldType& type) {
  if (type.size_bits == 128) {
    align(type.alignment_bits);
    advance(128);
    return widen_real(
        load_bits(data, position - (type.byte_order == ByteOrder::little ? 64 : 128), 64, type.byte_order), 64, 15);
  }
  const std::uint64_t bits = integer(type);
  if (type.size_bits == 16) return widen_real(bits, 16, 5);
  return type.size_bits == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

Walker::Elements Walker::open(const FieldType& type) {
  align(type.alignment_bits);
  const auto fitting = [&type](std::uint64_t bits) {
    return bits / (type.kind == Kind::array ? std::max<std::uint64_t>(type.element().fixed_bits.value_or(8), 1) : 8);
  };
  Elements elements{type.length};
  if (type.extent == Extent::slot) {
    elements.count = slots[type.source_slot];
  } else if (type.extent == Extent::prefixed) {
    elements.count = integer(type.members.back());
    align(type.element().alignment_bits);
  } else if (type.extent == Extent::located || type.extent == Extent::relative) {
    advance(32);
    const std::uint64_t word = load_bits(data, position - 32, 32, type.byte_order);
    elements = {fitting((word >> 16U) * 8), position};
    position = type.extent == Extent::located ? event_start : position;
    advance((word & 0xFFFFU) * 8);
  } else if (type.extent == Extent::rest) {
    elements.count = fitting(end - position);
  }
  if (elements.count > limits::sequence_length.most) {
    throw DecodeError{fmt::format("a length of {} is {}", elements.count, limits::sequence_length.exceeded()),
                      position};
  }
  return elements;
}

void Walker::close(const FieldType& type, const Elements& elements) {
  if (elements.resume != 0) position = elements.resume;
  align(type.end_alignment_bits);
}

std::string_view Walker::terminated_string() {
  const std::string_view rest{reinterpret_cast<const char*>(data) + (position / 8), (end - position) / 8};
  const std::size_t size = rest.find('\0');
  if (size == std::string_view::npos) fail_past_end();
  position += (size + 1) * 8;
  return rest.substr(0, size);
}

std::string_view Walker::bytes(const FieldType& type) {
  const Elements elements = open(type);
  const bool terminated = type.extent == Extent::terminated;
  const std::string_view stored{reinterpret_cast<const char*>(data) + (position / 8),
                                terminated ? (end - position) / 8 : elements.count};
  if (!terminated) advance(elements.count * 8);
  const std::size_t size = type.kind == Kind::blob ? stored.size() : find_terminator(stored, unit_bytes(type));
  if (terminated) {
    if (size == std::string_view::npos) fail_past_end();
    position += (size + unit_bytes(type)) * 8;
  }
  close(type, elements);
  return stored.substr(0, size);
}

const FieldType* Walker::selected(const FieldType& type) const {
  const std::uint64_t selector = slots[type.source_slot];
  for (const FieldType& option : type.members) {
    for (const Interval& interval : option.selected_by) {
      if (interval.contains(selector)) return &option;
    }
  }
  if (type.kind == Kind::optional) return nullptr;
  throw DecodeError{fmt::format("variant \"{}\" has no option for the value {}", type.name, selector), position};
}

void Walker::count_empty(std::uint64_t count) {
  empty_elements += count;
  if (empty_elements > limits::empty_elements.most) throw DecodeError{limits::empty_elements.exceeded(), position};
}

void Walker::skip_elements(const FieldType& element, std::uint64_t count) {
  if (const std::uint64_t bits = element.fixed_bits.value_or(0); bits != 0 && count != 0) {
    align(element.alignment_bits);
    advance((align_up(bits, element.alignment_bits) * (count - 1)) + bits);
    return;
  }
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::uint64_t before = position;
    skip(element);
    if (position == before) count_empty(1);
  }
}

void Walker::walk(const FieldType& type, FieldVisitor* visitor) {
  if (visitor == nullptr || type.hidden) {
    skip(type);
  } else {
    visit(type, *visitor);
  }
}

void Walker::walk_contents(const FieldType& type, FieldVisitor* visitor) {
  align(type.alignment_bits);
  if (type.kind == Kind::structure) {
    for (const FieldType& member : type.members) {
      // Most fields are integers, and are spared the recursion.
      if (visitor != nullptr && member.is_integral() && !member.hidden) {
        visitor->integer(member, integer(member));
      } else {
        walk(member, visitor);
      }
    }
  } else if (type.kind == Kind::array) {
    const Elements elements = open(type);
    if (visitor == nullptr) {
      skip_elements(type.element(), elements.count);
    } else {
      for (std::uint64_t index = 0; index < elements.count; ++index) visit(type.element(), *visitor);
    }
    close(type, elements);
  } else if (type.kind == Kind::overlay) {
    const std::uint64_t first = position;
    std::uint64_t furthest = position;
    for (const FieldType& member : type.members) {
      position = first;
      walk(member, visitor);
      furthest = std::max(furthest, position);
    }
    position = furthest;
  } else if (const FieldType* option = selected(type)) {
    walk(*option, visitor);
  }
}

void Walker::skip(const FieldType& type) {
  if (type.fixed_bits) {
    align(type.alignment_bits);
    advance(*type.fixed_bits);
  } else if (type.is_integral()) {
    integer(type);
  } else if (type.kind == Kind::string || type.kind == Kind::blob) {
    bytes(type);
  } else {
    walk_contents(type, nullptr);
  }
}

void Walker::visit(const FieldType& type, FieldVisitor& visitor) {
  if (type.is_integral()) {
    visitor.integer(type, integer(type));
  } else if (type.kind == Kind::real) {
    visitor.real(type, real(type));
  } else if (type.kind == Kind::string && type.encoding == Encoding::utf8) {
    visitor.text(type, bytes(type));
  } else if (type.kind == Kind::string) {
    visitor.text(type, to_utf8(bytes(type), type));
  } else if (type.kind == Kind::blob) {
    const std::string_view stored = bytes(type);
    visitor.blob(type, {reinterpret_cast<const std::uint8_t*>(stored.data()), stored.size()});
  } else {
    visitor.enter(type);
    walk_contents(type, &visitor);
    visitor.leave(type);
  }
}

}  // namespace tracebraid
