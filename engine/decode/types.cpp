#include <fmt/core.h>

#include <algorithm>

#include "engine/decode/field_path.hpp"

namespace tracebraid {
namespace {

std::string describe_members(const FieldType& type, std::string_view separator) {
  std::string text;
  for (const FieldType& member : type.members) {
    if (!member.hidden) text += fmt::format("{}{}: {}", text.empty() ? " " : separator, member.name, member.describe());
  }
  return "{" + text + " }";
}

}  // namespace

const FieldType* FieldType::member(std::string_view member_name) const {
  if (kind == Kind::array) return nullptr;
  const auto found =
      std::ranges::find_if(members, [&](const auto& one) { return !one.hidden && one.name == member_name; });
  return found == members.end() ? nullptr : &*found;
}

bool FieldType::has_label(const Label& label, std::uint64_t value) const {
  return std::ranges::any_of(label.values, [&](const Interval& interval) {
    if (kind != Kind::bits) return interval.contains(value);
    const auto last_bit = static_cast<unsigned>(std::min<std::uint64_t>(interval.high, 63));
    return interval.low < 64 && ((value & low_mask(last_bit + 1)) >> interval.low) != 0;
  });
}

std::string FieldType::describe() const {
  const std::string count = extent == Extent::fixed ? fmt::format("[{}]", length) : "[]";
  switch (kind) {
    case Kind::integer:
      return fmt::format("{}{}{}", labels ? "enum " : "", is_signed ? 's' : 'u',
                         size_bits == 0 ? "leb128" : std::to_string(size_bits));
    case Kind::boolean:
      return "bool";
    case Kind::bits:
      return fmt::format("bits{}", size_bits);
    case Kind::real:
      return fmt::format("f{}", size_bits);
    case Kind::string:
      return extent == Extent::fixed ? "string" + count : "string";
    case Kind::blob:
      return "bytes" + count;
    case Kind::structure:
      return describe_members(*this, ", ");
    case Kind::overlay:
      return "union " + describe_members(*this, ", ");
    case Kind::array:
      return element().describe() + count;
    case Kind::variant:
      return describe_members(*this, " | ");
    case Kind::optional:
      return element().describe() + "?";
  }
  return {};
}

const FieldType* EventType::scope(Scope which) const {
  return std::array{&block, &header, &common_context, &context, &payload}[static_cast<std::size_t>(which)]->get();
}

const FieldType* EventType::find(std::string_view path) const {
  const auto found = find_path(*this, path);
  return found ? found->type : nullptr;
}

std::vector<std::string> EventType::field_names() const {
  std::vector<std::string> names;
  for (const auto* fields : {payload.get(), context.get(), common_context.get(), block.get()}) {
    if (fields == nullptr) continue;
    for (const FieldType& member : fields->members) {
      if (!member.hidden) names.push_back(member.name);
    }
  }
  return names;
}

}  // namespace tracebraid
