#include "readers/ctf/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <utility>

#include "engine/decode/walker.hpp"

namespace tracebraid::ctf {
namespace {

using Path = std::span<const std::optional<std::string>>;

std::string_view without_underscore(std::string_view name) { return name.substr(name.starts_with('_') ? 1 : 0); }

FieldType* member_named(FieldType& type, const std::string& name, bool loosely) {
  auto found = std::ranges::find(type.members, name, &FieldType::name);
  if (found == type.members.end() && loosely) {
    found = std::ranges::find(type.members, without_underscore(name),
                              [](auto& member) { return without_underscore(member.name); });
  }
  return found == type.members.end() ? nullptr : &*found;
}

/// Walks the scopes in the order in which they are decoded, so that it knows what precedes each field.
class Linker {
 public:
  explicit Linker(Metadata& metadata) : metadata_{&metadata}, is_tsdl_{metadata.major_version == 1} {}

  void link() {
    link_scope(Origin::packet_header, metadata_->packet_header);
    for (auto& [id, stream] : metadata_->streams) {
      stream_ = &stream;
      link_scope(Origin::packet_context, stream.packet_context);
      link_scope(Origin::event_header, stream.event_header);
      link_scope(Origin::common_context, stream.common_context);
      for (auto& [event_id, event] : stream.events) link_event(event);
    }
  }

 private:
  void link_event(EventClass& event) {
    event_ = &event;
    try {
      link_scope(Origin::context, event.context);
      link_scope(Origin::payload, event.payload);
    } catch (const Error& error) {
      throw Error{fmt::format("event \"{}\": {}", event.name, error.what())};
    }
    users_.erase(users_.begin(), users_.lower_bound(limits::slots.most));
  }

  void link_scope(Origin origin, std::optional<FieldType>& scope) {
    origin_ = origin;
    roots_[static_cast<std::size_t>(origin)] = scope ? &*scope : nullptr;
    if (!scope) return;
    if (scope->kind != Kind::structure) throw Error{"a header, context or payload is not a structure"};
    link_type(*scope);
  }

  void link_type(FieldType& type) {
    if (type.source_slot != FieldType::no_slot) {
      resolve(type, metadata_->references[type.source_slot]);
    } else if (type.kind == Kind::variant) {
      throw Error{fmt::format("variant \"{}\" has no tag", type.name)};
    }
    if (type.kind == Kind::structure) refuse_mixed_byte_orders(type);
    open_.push_back(&type);
    for (FieldType& member : type.members) link_type(member);
    open_.pop_back();
  }

  static void refuse_mixed_byte_orders(const FieldType& structure) {
    const FieldType* previous = nullptr;
    std::uint64_t position_bits = 0;
    for (const FieldType& member : structure.members) {
      const bool is_number = member.kind <= Kind::real;
      position_bits = is_number ? align_up(position_bits, member.alignment_bits) : 0;
      if (position_bits % 8 != 0 && previous->byte_order != member.byte_order) {
        throw Error{fmt::format("the byte order changes inside a byte, at \"{}\"", member.name)};
      }
      position_bits += member.size_bits;
      previous = &member;
    }
  }

  [[noreturn]] void fail(std::string_view cause) const {
    std::string path;
    for (const auto& step : reference_->path) path += (path.empty() ? "" : ".") + step.value_or("^");
    throw Error{fmt::format(R"("{}" depends on "{}", which {})", dependent_->name, path, cause)};
  }

  /// The member of an enclosing type in which the dependent field lies; null if `type` does not enclose it.
  [[nodiscard]] FieldType* current_member(const FieldType& type) const {
    const auto found = std::ranges::find(open_, &type);
    if (found == open_.end()) return nullptr;
    return found + 1 == open_.end() ? dependent_ : *(found + 1);
  }

  /// Collects the fields that a path can lead to: one for each option of a variant on the way.
  void descend(FieldType& type, Path path) {
    if (&type == dependent_) fail("is not decoded before it");
    FieldType* const current = current_member(type);
    if (type.kind == Kind::array || type.kind == Kind::variant || type.kind == Kind::optional) {
      descend_unnamed(type, current, path);
    } else if (path.empty()) {
      targets_.push_back(&type);
    } else {
      FieldType* const member = member_named(type, path[0].value_or(""), is_tsdl_);
      if (member == nullptr) fail("does not exist");
      if (current != nullptr && member > current) fail("is not decoded before it");
      descend(*member, path.subspan(1));
    }
  }

  void descend_unnamed(FieldType& type, FieldType* current, Path path) {
    FieldType* const named = is_tsdl_ && type.kind == Kind::variant && !path.empty()
                                 ? member_named(type, path[0].value_or(""), true)
                                 : nullptr;
    if (named != nullptr && (current == nullptr || current == named)) {
      descend(*named, path.subspan(1));
    } else if (current != nullptr) {
      descend(*current, path);
    } else if (type.kind == Kind::array) {
      fail("is in another array");
    } else {
      for (FieldType& option : type.members) descend(option, path);
    }
  }

  void find_in_scope(Origin origin, Path path) {
    FieldType* const root = roots_[static_cast<std::size_t>(origin)];
    if (origin > origin_ || root == nullptr) fail("is not decoded before it");
    target_origin_ = origin;
    descend(*root, path);
  }

  /// TSDL looks outwards for the first name, and then in the earlier scopes.
  void search_outwards(Path path) {
    const auto is_meant = [&](const FieldType& member) {
      if (reference_->declaration != 0) return member.role >> role::declaration_shift == reference_->declaration;
      return without_underscore(member.name) == without_underscore(path[0].value_or(""));
    };
    for (FieldType* type : std::views::reverse(open_)) {
      if (type->kind != Kind::structure) continue;
      const std::span before{type->members.data(), current_member(*type) + (path.size() > 1 ? 1 : 0)};
      if (const auto found = std::ranges::find_if(before, is_meant); found != before.end()) {
        descend(*found, path.subspan(1));
        return;
      }
    }
    for (auto scope = static_cast<std::size_t>(origin_); scope-- > 0;) {
      if (roots_[scope] != nullptr && std::ranges::any_of(roots_[scope]->members, is_meant)) {
        find_in_scope(static_cast<Origin>(scope), path);
        return;
      }
    }
    fail("is not declared before it");
  }

  /// CTF 2 starts at the enclosing structure, and goes up only when told to.
  void follow_steps(Path path) {
    std::vector<std::optional<std::string>> names;
    auto structures = open_;
    std::erase_if(structures, [](auto* type) { return type->kind != Kind::structure; });
    for (const auto& step : path) {
      if (step) {
        names.push_back(step);
      } else if (!names.empty()) {
        names.pop_back();
      } else if (structures.size() > 1 && !reference_->origin) {
        structures.pop_back();
      } else {
        fail("lies above its scope");
      }
    }
    if (reference_->origin) {
      find_in_scope(*reference_->origin, names);
    } else {
      descend(*structures.back(), names);
    }
  }

  void check_target(const FieldType& target) const {
    if (dependent_->kind == Kind::optional && reference_->selects_by_truth) {
      if (target.kind != Kind::boolean) fail("is no boolean");
    } else if (target.kind != Kind::integer) {
      fail("is no integer");
    } else if (dependent_->kind != Kind::optional && dependent_->kind != Kind::variant && target.is_signed) {
      fail("is signed");
    }
  }

  std::uint32_t new_slot() {
    const bool shared = target_origin_ < Origin::context;
    std::uint32_t& count = shared ? metadata_->shared_slot_count : event_->slot_count;
    if (count == limits::slots.most) throw Error{"the metadata is " + limits::slots.exceeded()};
    ++count;
    return shared ? static_cast<std::uint32_t>(std::tuple_size_v<Slots>) - count : count - 1;
  }

  /// Gives all targets one slot. They are options of a variant, so only one of them is ever decoded.
  void assign_slot() {
    const auto used =
        std::ranges::find_if(targets_, [](auto* target) { return target->saved_slot != FieldType::no_slot; });
    const std::uint32_t slot = used == targets_.end() ? new_slot() : (*used)->saved_slot;
    const auto join = [&](std::uint32_t& user) {
      user = slot;
      users_[slot].push_back(&user);
    };
    for (FieldType* target : targets_) {
      if (target->saved_slot == FieldType::no_slot) join(target->saved_slot);
      if (target->saved_slot == slot) continue;
      for (std::uint32_t* user : std::exchange(users_[target->saved_slot], {})) join(*user);
    }
    join(dependent_->source_slot);
  }

  void resolve(FieldType& dependent, const Reference& reference) {
    dependent_ = &dependent;
    reference_ = &reference;
    target_origin_ = origin_;
    targets_.clear();
    if (is_tsdl_ && !reference.origin) {
      search_outwards(reference.path);
    } else {
      follow_steps(reference.path);
    }
    if (targets_.empty()) fail("does not exist");
    for (const FieldType* target : targets_) check_target(*target);
    if (is_tsdl_ && dependent.kind == Kind::variant) select_by_labels(dependent, *targets_.front());
    if (target_origin_ == Origin::event_header && origin_ > Origin::event_header)
      stream_->fields_depend_on_header = true;
    assign_slot();
  }

  Metadata* metadata_;
  bool is_tsdl_;
  StreamClass* stream_ = nullptr;
  EventClass* event_ = nullptr;
  Origin origin_ = Origin::packet_header;
  std::array<FieldType*, 6> roots_{};
  std::vector<FieldType*> open_;                                ///< The types around the current one, outermost first.
  std::map<std::uint32_t, std::vector<std::uint32_t*>> users_;  ///< Every place where a slot's number is written.

  FieldType* dependent_ = nullptr;
  const Reference* reference_ = nullptr;
  std::vector<FieldType*> targets_;
  Origin target_origin_ = Origin::packet_header;
};

}  // namespace

void select_by_labels(FieldType& variant, const FieldType& tag) {
  if (!tag.labels) throw Error{fmt::format("the tag of variant \"{}\" is no enumeration", variant.name)};
  std::map<std::string_view, const Label*> labels;
  for (const Label& label : *tag.labels) labels.emplace(label.name, &label);
  bool any_selected = false;
  for (FieldType& option : variant.members) {
    auto label = labels.find(option.name);
    if (label == labels.end()) label = labels.find(without_underscore(option.name));
    if (label == labels.end()) continue;
    option.selected_by = label->second->values;
    any_selected = true;
  }
  if (!any_selected)
    throw Error{fmt::format("no option of variant \"{}\" is named after a label of its tag", variant.name)};
}

void link(Metadata& metadata) { Linker{metadata}.link(); }

}  // namespace tracebraid::ctf
