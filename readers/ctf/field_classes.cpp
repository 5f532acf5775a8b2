#include "readers/ctf/field_classes.hpp"

#include <algorithm>
#include <bit>

namespace tracebraid::ctf {
namespace {

using Range = std::pair<__int128_t, __int128_t>;

std::vector<Range> read_ranges(const Json& json, bool may_be_negative) {
  if (!json.is_array() || json.empty()) throw Error{"a set of ranges must be an array with at least one"};
  const auto bound = [may_be_negative](const Json& number) {
    if (number.is_number_unsigned()) return __int128_t{number.get<std::uint64_t>()};
    if (!number.is_number_integer() || !may_be_negative)
      throw Error{"a range cannot have the bound " + number.dump().substr(0, 40)};
    return __int128_t{number.get<std::int64_t>()};
  };
  std::vector<Range> ranges;
  for (const Json& pair : json) {
    if (!pair.is_array() || pair.size() != 2 || bound(pair[0]) > bound(pair[1]))
      throw Error{"a range must be [lower, upper]"};
    ranges.emplace_back(bound(pair[0]), bound(pair[1]));
  }
  return ranges;
}

std::vector<Interval> intervals(const std::vector<Range>& ranges) {
  std::vector<Interval> all;
  for (const auto& [low, high] : ranges)
    all.push_back({static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(high)});
  return all;
}

void read_labels(FieldType& type, const Json& json) {
  if (!json.is_object()) throw Error{"mappings and flags must be objects"};
  std::vector<Label> labels;
  for (const auto& [name, ranges] : json.items())
    labels.push_back({name, intervals(read_ranges(ranges, type.is_signed))});
  if (!labels.empty()) type.labels = std::make_shared<const std::vector<Label>>(std::move(labels));
}

std::uint32_t alignment(Object& object, const std::string& name) {
  const std::uint64_t bits = object.whole(name, 1);
  if (!std::has_single_bit(bits) || bits > 1U << 30) Object::fail(name, "must be a power of two");
  return static_cast<std::uint32_t>(bits);
}

void read_roles(FieldType& type, Object& object) {
  // In the order of the flags in `role`.
  constexpr std::array<std::string_view, 11> names{"packet-magic-number",
                                                   "metadata-stream-uuid",
                                                   "data-stream-class-id",
                                                   "data-stream-id",
                                                   "packet-total-length",
                                                   "packet-content-length",
                                                   "default-clock-timestamp",
                                                   "packet-end-default-clock-timestamp",
                                                   "discarded-event-record-counter-snapshot",
                                                   "packet-sequence-number",
                                                   "event-record-class-id"};
  if (object.find("roles") == nullptr) return;
  for (const Json& name : object.list("roles")) {
    const auto* const found = std::ranges::find(names, name.is_string() ? name.get<std::string>() : "");
    const std::uint64_t flag = std::uint64_t{1} << (found - names.begin());
    if (found == names.end() || (flag == role::uuid) != (type.kind == Kind::blob) ||
        (flag == role::uuid && type.length != 16)) {
      throw Error{"this field cannot have the role " + name.dump().substr(0, 60)};
    }
    type.role |= flag;
  }
}

FieldType fixed_length(Object& object, Kind kind) {
  FieldType type;
  type.kind = kind;
  const std::uint64_t length = object.whole("length");
  const bool is_valid =
      kind == Kind::real ? length == 16 || length == 32 || length == 64 || length == 128 : length >= 1 && length <= 64;
  if (!is_valid) Object::fail("length", kind == Kind::real ? "must be 16, 32, 64 or 128" : "must be 1 to 64");
  type.size_bits = static_cast<std::uint32_t>(length);
  type.alignment_bits = alignment(object, "alignment");
  type.byte_order = static_cast<ByteOrder>(object.choice("byte-order", {"little-endian", "big-endian"}));
  const bool is_little = type.byte_order == ByteOrder::little;
  type.bits_reversed = (object.choice("bit-order", {"first-to-last", "last-to-first"},
                                      is_little ? "first-to-last" : "last-to-first") == 0) != is_little;
  if (kind == Kind::bits) type.base = 16;
  return type;
}

FieldType integer(FieldType type, Object& object, bool is_signed) {
  type.is_signed = is_signed;
  const std::uint64_t base = object.whole("preferred-display-base", 10);
  if (base != 2 && base != 8 && base != 10 && base != 16)
    Object::fail("preferred-display-base", "must be 2, 8, 10 or 16");
  type.base = static_cast<std::uint8_t>(base);
  if (const Json* mappings = object.find("mappings")) read_labels(type, *mappings);
  if (!is_signed) read_roles(type, object);
  return type;
}

FieldType bit_map(Object& object) {
  FieldType type = fixed_length(object, Kind::bits);
  read_labels(type, object.at("flags"));
  if (!type.labels) Object::fail("flags", "must name at least one");
  return type;
}

FieldType text(Object& object) {
  FieldType type = string_type("");
  const std::size_t encoding =
      object.choice("encoding", {"utf-8", "utf-16be", "utf-16le", "utf-32be", "utf-32le"}, "utf-8");
  type.encoding = static_cast<Encoding>((encoding + 1) / 2);
  type.byte_order = encoding % 2 == 1 ? ByteOrder::big : ByteOrder::little;
  return type;
}

}  // namespace

void FieldClassParser::add_alias(const std::string& name, const Json& json) {
  if (!aliases_.emplace(name, parse(json)).second) throw Error{"the alias \"" + name + "\" is already defined"};
}

FieldType FieldClassParser::parse(const Json& json) {
  if (json.is_string()) {
    const auto found = aliases_.find(json.get<std::string>());
    if (found == aliases_.end()) throw Error{"the alias " + json.dump() + " is not defined"};
    budget_.spend(found->second);
    return found->second;
  }
  Object object{json, "a field class"};
  FieldType type = by_type(object.text("type"), object);
  object.finish();
  budget_.spend({});
  return type;
}

FieldType FieldClassParser::by_type(const std::string& name, Object& object) {
  if (name == "fixed-length-unsigned-integer") return integer(fixed_length(object, Kind::integer), object, false);
  if (name == "fixed-length-signed-integer") return integer(fixed_length(object, Kind::integer), object, true);
  if (name == "variable-length-unsigned-integer") return integer(integer_type("", 0, false, {}), object, false);
  if (name == "variable-length-signed-integer") return integer(integer_type("", 0, true, {}), object, true);
  if (name == "fixed-length-bit-array") return fixed_length(object, Kind::bits);
  if (name == "fixed-length-bit-map") return bit_map(object);
  if (name == "fixed-length-boolean") return fixed_length(object, Kind::boolean);
  if (name == "fixed-length-floating-point-number") return fixed_length(object, Kind::real);
  if (name == "null-terminated-string") return text(object);
  if (name == "static-length-string" || name == "dynamic-length-string") return sized(text(object), name, object);
  if (name == "structure") return structure(object);
  if (name == "optional") return optional(object);
  if (name == "variant") return variant(object);
  if (name == "static-length-blob" || name == "dynamic-length-blob") {
    FieldType type = sized(string_type(""), name, object);
    type.kind = Kind::blob;
    object.text("media-type", "");
    if (type.extent == Extent::fixed) read_roles(type, object);
    return type;
  }
  if (name == "static-length-array" || name == "dynamic-length-array") {
    FieldType type = sized(array_type(parse(object.at("element-field-class")), Extent::fixed), name, object);
    type.alignment_bits = alignment(object, "minimum-alignment");
    return type;
  }
  throw Error{"\"" + name + "\" is not a type of field class"};
}

FieldType FieldClassParser::sized(FieldType type, const std::string& name, Object& object) {
  if (name.starts_with("static")) {
    type.extent = Extent::fixed;
    type.length = object.whole("length");
  } else {
    type.extent = Extent::slot;
    type.source_slot = location(object.at("length-field-location"));
  }
  return type;
}

FieldType FieldClassParser::structure(Object& object) {
  FieldType type;
  type.alignment_bits = alignment(object, "minimum-alignment");
  if (object.find("member-classes") == nullptr) return type;
  std::set<std::string> names;
  for (const Json& json : object.list("member-classes")) {
    Object member{json, "a member"};
    const std::string name = member.text("name");
    if (!names.insert(name).second) throw Error{"there are two members named \"" + name + '"'};
    type.members.emplace_back(parse(member.at("field-class"))).name = name;
    member.finish();
  }
  return type;
}

FieldType FieldClassParser::optional(Object& object) {
  FieldType type;
  type.kind = Kind::optional;
  FieldType& held = type.members.emplace_back(parse(object.at("field-class")));
  type.source_slot = location(object.at("selector-field-location"));
  const Json* const ranges = object.find("selector-field-ranges");
  held.selected_by =
      ranges != nullptr ? intervals(read_ranges(*ranges, true)) : std::vector<Interval>{{1, ~std::uint64_t{0}}};
  metadata_->references.back().selects_by_truth = ranges == nullptr;
  return type;
}

FieldType FieldClassParser::variant(Object& object) {
  FieldType type;
  type.kind = Kind::variant;
  type.source_slot = location(object.at("selector-field-location"));
  std::vector<std::pair<Range, std::size_t>> taken;
  for (const Json& json : object.list("options")) {
    Object option{json, "an option"};
    const auto ranges = read_ranges(option.at("selector-field-ranges"), true);
    for (const Range& range : ranges) taken.emplace_back(range, type.members.size());
    FieldType& held = type.members.emplace_back(parse(option.at("field-class")));
    held.name = option.text("name", "");
    held.selected_by = intervals(ranges);
    option.finish();
  }
  if (taken.empty()) Object::fail("options", "must hold at least one");
  std::ranges::sort(taken);
  const auto overlap = [](const auto& one, const auto& next) {
    return one.second != next.second && next.first.first <= one.first.second;
  };
  if (std::ranges::adjacent_find(taken, overlap) != taken.end()) throw Error{"the ranges of two options overlap"};
  return type;
}

std::uint32_t FieldClassParser::location(const Json& json) {
  Object object{json, "a field location"};
  Reference reference;
  if (object.find("origin") != nullptr) {
    reference.origin = static_cast<Origin>(object.choice(
        "origin", {"packet-header", "packet-context", "event-record-header", "event-record-common-context",
                   "event-record-specific-context", "event-record-payload"}));
  }
  for (const Json& step : object.list("path")) {
    if (!step.is_null() && !step.is_string()) Object::fail("path", "must hold strings and nulls");
    reference.path.push_back(step.is_null() ? std::nullopt : std::optional{step.get<std::string>()});
  }
  if (reference.path.empty() || !reference.path.back()) Object::fail("path", "must end with a name");
  object.finish();
  metadata_->references.push_back(std::move(reference));
  return static_cast<std::uint32_t>(metadata_->references.size() - 1);
}

}  // namespace tracebraid::ctf
