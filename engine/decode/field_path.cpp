#include "engine/decode/field_path.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <tracebraid/text.hpp>

#include "engine/decode/block.hpp"

namespace tracebraid {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Finds `text` below `type`, and notes the turns. Variants and optionals need not be named.
const FieldType* descend(const FieldType& type, std::string_view text, std::vector<std::uint64_t>& turns) {
  const bool is_choice = type.kind == Kind::variant || type.kind == Kind::optional;
  if (text.empty() && type.kind != Kind::optional) return &type;
  const auto attempt = [&turns](std::uint64_t turn, const FieldType& part, std::string_view rest) {
    turns.push_back(turn);
    const FieldType* found = descend(part, rest, turns);
    if (found == nullptr) turns.pop_back();
    return found;
  };
  if (type.kind == Kind::array) {
    std::uint64_t index = 0;
    if (!take_prefix(text, "[")) return nullptr;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), index);
    text = {end, text.end()};
    if (error != std::errc{} || !take_prefix(text, "]")) return nullptr;
    take_prefix(text, ".");
    return type.extent == Extent::fixed && index >= type.length ? nullptr : attempt(index, type.element(), text);
  }
  for (std::size_t index = 0; index < type.members.size(); ++index) {
    const FieldType& member = type.members[index];
    std::string_view rest = text;
    const bool named = !member.hidden && !member.name.empty() && take_prefix(rest, member.name) &&
                       (rest.empty() || rest.starts_with('[') || take_prefix(rest, "."));
    if (!named && !is_choice) continue;
    if (const FieldType* found = attempt(index, member, named ? rest : text)) return found;
  }
  return nullptr;
}

/// Moves the turns through structures, which are the same in every event, into the path's prefix.
void compile_prefix(const EventType& type, detail::FieldPath& path) {
  LayoutBuilder builder;
  for (const Scope scope : {Scope::header, Scope::common_context, Scope::context}) {
    if (scope < path.scope && type.scope(scope) != nullptr) builder.add(*type.scope(scope));
  }
  path.branch = type.scope(path.scope);
  auto turn = path.turns.begin();
  for (; turn != path.turns.end() && path.branch->kind == Kind::structure; ++turn) {
    builder.align(path.branch->alignment_bits);
    for (std::size_t index = 0; index < *turn; ++index) builder.add(path.branch->members[index]);
    path.branch = &path.branch->members[*turn];
  }
  builder.align(path.branch->alignment_bits);
  if (turn != path.turns.end() && path.branch->kind == Kind::array && path.branch->fixed_bits) {
    path.branch = &path.branch->element();
    builder.skip(*turn++ * align_up(path.branch->fixed_bits.value_or(0), path.branch->alignment_bits));
  }
  path.turns.erase(path.turns.begin(), turn);
  path.prefix = builder.finish();
}

}  // namespace

std::optional<detail::FieldPath> find_path(const EventType& type, std::string_view text) {
  detail::FieldPath path;
  const auto whole = text;
  const bool payload_only = take_prefix(text, "$payload.");
  const bool context_only = take_prefix(text, "$ctx.");
  for (const Scope scope : {Scope::payload, Scope::context, Scope::common_context, Scope::block}) {
    if (type.scope(scope) == nullptr || text.empty() || (scope == Scope::payload ? context_only : payload_only))
      continue;
    path.type = descend(*type.scope(scope), text, path.turns);
    if (path.type == nullptr) continue;
    path.text = whole;
    path.scope = scope;
    compile_prefix(type, path);
    return path;
  }
  return std::nullopt;
}

Walker walker_at(const Event& event, Scope scope, Slots& slots) {
  const Block& block = Block::of(event);
  const EventType& type = event.type();
  std::fill_n(slots.begin(), type.slot_count, 0);
  std::ranges::copy_backward(block.shared_slots, slots.end());
  const std::uint64_t begin = block.records[event.place.index].begin_bits;
  const std::uint64_t end = block.ends.empty() ? block.bytes.size() * 8 : block.ends[event.place.index];
  if (scope == Scope::block) return {block.data, block.scope_begin_bits, end, 0, slots.data()};
  if (type.aligns_from_own_start) return {block.data + (begin / 8), 0, end - begin, 0, slots.data()};
  return {block.data, begin, end, begin, slots.data()};
}

const FieldType* enter(Walker& walker, const FieldType& type, std::uint64_t index) {
  if (type.kind == Kind::array) {
    if (index >= walker.open(type).count) return nullptr;
    walker.skip_elements(type.element(), index);
    return &type.element();
  }
  walker.align(type.alignment_bits);
  const FieldType* const part = &type.members[index];
  if (type.kind == Kind::structure) {
    for (const FieldType& earlier : std::span{type.members}.first(index)) walker.skip(earlier);
  } else if (type.kind != Kind::overlay && walker.selected(type) != part) {
    return nullptr;
  }
  return part;
}

bool follow(Walker& walker, const detail::FieldPath& path) {
  walker.align(path.prefix.alignment_bits);
  path.prefix.skip(walker);
  const FieldType* type = path.branch;
  for (const std::uint64_t turn : path.turns) {
    type = enter(walker, *type, turn);
    if (type == nullptr) return false;
  }
  return true;
}

std::string lacks_field(const EventType& type, std::string_view path) {
  const auto names = type.field_names();
  return fmt::format("event \"{}\" has no field \"{}\"; it has: {}{}", type.name, path,
                     names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")), suggestion(path, names));
}

}  // namespace tracebraid
