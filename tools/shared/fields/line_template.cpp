#include "tools/shared/fields/line_template.hpp"

#include <array>

namespace tracebraid::tools {
namespace {

void visit_type(const FieldType& type, const std::string& path, FieldVisitor& visitor, const OnValue& on_value) {
  if (type.hidden) return;
  if (type.kind != Kind::structure && type.kind != Kind::array) {
    on_value(type, path);
    return;
  }
  visitor.enter(type);
  if (type.kind == Kind::structure) {
    for (const FieldType& member : type.members) visit_type(member, path + "." + member.name, visitor, on_value);
  } else {
    for (std::uint64_t index = 0; index < type.length; ++index)
      visit_type(type.element(), path + "[" + std::to_string(index) + "]", visitor, on_value);
  }
  visitor.leave(type);
}

/// Roughly what it costs to read a type's values one by one, or a great deal if they are not always the same.
/// A value after a string of varying size is found by stepping over that string again.
std::uint64_t cost_of(const FieldType& type) {
  constexpr std::uint64_t too_much = 1U << 20;
  if (type.is_integral() || (type.hidden && type.fixed_bits)) return 1;
  if (type.kind == Kind::string && type.encoding == Encoding::utf8) return type.fixed_bits ? 1 : 24;
  if (type.kind == Kind::array && type.fixed_bits && type.element().is_integral())
    return std::min(type.length, too_much);
  if (type.kind != Kind::structure) return too_much;
  std::uint64_t sum = 1;
  for (const FieldType& member : type.members) sum += cost_of(member);
  return sum;
}

}  // namespace

std::uint64_t shown_bits(const FieldType& type, unsigned digit_bits) {
  const unsigned width = type.size_bits == 0 ? 64 : (type.size_bits + digit_bits - 1) / digit_bits * digit_bits;
  return ~std::uint64_t{0} >> (64 - std::min(width, 64U));
}

void visit_outline(const EventType& type, Scope scope, FieldVisitor& visitor, const OnValue& on_value) {
  if (const FieldType* const fields = type.scope(scope))
    visit_type(*fields, scope == Scope::payload ? "$payload" : "$ctx", visitor, on_value);
}

bool has_fixed_outline(const EventType& type, std::span<const Scope> scopes) {
  constexpr std::uint64_t most_cost = 128;
  std::uint64_t cost = 0;
  for (const Scope scope : scopes) cost += type.scope(scope) == nullptr ? 0 : cost_of(*type.scope(scope));
  if (cost > most_cost) return false;
  bool has_paths = true;
  FieldVisitor ignored;
  for (const Scope scope : scopes) {
    visit_outline(type, scope, ignored,
                  [&](const FieldType& field, const std::string& path) { has_paths &= type.find(path) == &field; });
  }
  return has_paths;
}

void LineTemplate::add_text(std::string_view text) {
  end_ = Literal{end_text_ += text};
  room_bytes_ += text.size();
}

LineTemplate::Step& LineTemplate::add_step(Action action) {
  room_bytes_ += most_number_bytes;
  end_text_.clear();
  return steps_.emplace_back(Step{std::exchange(end_, Literal{}), action});
}

BoundField<LineTemplate::Integer> LineTemplate::bind_integer(const std::string& path) {
  return integers_.emplace_back(std::array{type_}, path).in(*type_);
}

void LineTemplate::add_time() { add_step(Action::time); }

void LineTemplate::add_cpu(std::string_view unknown) {
  add_step(Action::cpu);
  unknown_cpu_ = Literal{unknown};
}

void LineTemplate::add_decimal(const std::string& path) {
  add_step(type_->find(path)->is_signed ? Action::signed_decimal : Action::unsigned_decimal).integer =
      bind_integer(path);
}

void LineTemplate::add_hex(const std::string& path, char ten) {
  Step& step = add_step(Action::hex);
  step.integer = bind_integer(path);
  step.mask = shown_bits(*type_->find(path), 4);
  step.ten = ten;
}

void LineTemplate::add_integer(const std::string& path, IntegerWriter writer) {
  add_other([field = bind_integer(path), writer = std::move(writer)](const Event& event, Appender& out) {
    if (const auto value = event[field]) writer(*value, out);
  });
}

void LineTemplate::add_string(const std::string& path, StringWriter writer) {
  Step& step = add_step(Action::string);
  step.string = strings_.emplace_back(std::array{type_}, path).in(*type_);
  step.write_string = writer;
}

void LineTemplate::add_other(EventWriter writer) { add_step(Action::other).write_other = std::move(writer); }

void LineTemplate::write(const Event& event, Appender& out) const {
  char* next = out.reserve(room_bytes_);
  for (const Step& step : steps_) {
    next = step.before.write(next);
    switch (step.action) {
      case Action::time:
        next = write_decimal(next, event.time().count());
        continue;
      case Action::cpu:
        next = event.cpu() ? write_decimal(next, std::uint64_t{*event.cpu()}) : unknown_cpu_.write(next);
        continue;
      case Action::unsigned_decimal:
        if (const auto value = event[step.integer]) next = write_decimal(next, *value);
        continue;
      case Action::signed_decimal:
        if (const auto value = event[step.integer]) next = write_decimal(next, static_cast<std::int64_t>(*value));
        continue;
      case Action::hex:
        if (const auto value = event[step.integer])
          next = write_hex(std::copy_n("0x", 2, next), *value & step.mask, step.ten);
        continue;
      case Action::string:
        out.commit(next);
        if (const auto value = event[step.string]) step.write_string(*value, out);
        break;
      case Action::other:
        out.commit(next);
        step.write_other(event, out);
        break;
    }
    next = out.reserve(room_bytes_);
  }
  out.commit(end_.write(next));
}

const LineTemplate& LineTemplates::make_for(const EventType& type) const {
  const std::scoped_lock lock{mutex_};
  if (const LineTemplate* const made = by_type_[type.index].load()) return *made;
  make_(made_.emplace_back(type));
  by_type_[type.index].store(&made_.back(), std::memory_order_release);
  return made_.back();
}

}  // namespace tracebraid::tools
