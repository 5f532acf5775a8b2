#include "tools/export/instants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tools/export/track_event.hpp"
#include "tools/shared/fields/line_template.hpp"
#include "tools/shared/fields/symbols.hpp"

namespace tracebraid::tools::perfetto {
namespace {

Number value_field_of(const FieldType& type) {
  if (type.kind == Kind::string) return annotation::string_value;
  if (type.is_signed) return annotation::int_value;
  return is_address(type) ? annotation::pointer_value : annotation::uint_value;
}

/// Names a value by its path: "header.port", or "args_2" in an array.
class ArgumentNamer : public FieldVisitor {
 public:
  void enter(const FieldType& type) override { levels_.push_back({name_of(type), type.kind == Kind::array, 0}); }
  void leave(const FieldType& /*type*/) override { levels_.pop_back(); }

  std::string name_of(const FieldType& type) {
    if (levels_.empty()) return {};
    Level& level = levels_.back();
    if (level.is_array) return fmt::format("{}_{}", level.path, level.count++);
    return level.path.empty() || type.name.empty() ? level.path + type.name : level.path + "." + type.name;
  }

 private:
  struct Level {
    std::string path;
    bool is_array;
    std::uint64_t count;
  };

  std::vector<Level> levels_;
};

class Annotator final : public ArgumentNamer {
 public:
  explicit Annotator(TrackEvent& event) : event_{&event} {}

  [[nodiscard]] unsigned count() const { return count_; }

  void integer(const FieldType& type, std::uint64_t value) override {
    event_->add_integer(name_of(type), next_name(), value_field_of(type), value);
  }
  void real(const FieldType& type, double value) override { event_->add_real(name_of(type), next_name(), value); }
  void text(const FieldType& type, std::string_view value) override {
    event_->add_string(name_of(type), next_name(), value);
  }
  void blob(const FieldType& type, std::span<const std::uint8_t> value) override {
    text(type, fmt::format("{:02x}", fmt::join(value, "")));
  }

 private:
  NameCache& next_name() {
    ++count_;
    return unused_ = {};
  }

  TrackEvent* event_;
  NameCache unused_;
  unsigned count_ = 0;
};

}  // namespace

std::unique_ptr<Instants::Outline> Instants::outline_of(const EventType& type) {
  constexpr std::array scopes{Scope::common_context, Scope::context, Scope::payload};
  auto outline = std::make_unique<Outline>();
  outline->origin.role = type.trace->user_space ? Origin::Role::program_event : Origin::Role::kernel_event;
  outline->is_fixed = has_fixed_outline(type, scopes);
  if (!outline->is_fixed) return outline;
  ArgumentNamer namer;
  for (const Scope scope : scopes) {
    outline->origin.context_fields =
        std::min(static_cast<unsigned>(outline->arguments.size()), Origin::most_context_fields);
    visit_outline(type, scope, namer, [&](const FieldType& field, const std::string& path) {
      Argument& argument = outline->arguments.emplace_back(Argument{namer.name_of(field), {}, value_field_of(field)});
      if (field.kind == Kind::string) {
        argument.string = strings_.emplace_back(std::array{&type}, path).in(type);
      } else {
        argument.integer = integers_.emplace_back(std::array{&type}, path).in(type);
      }
    });
  }
  outline->packed_origin = outline->origin.packed();
  return outline;
}

void Instants::add(Track track, const Event& event) {
  std::unique_ptr<Outline>& outline = by_type_[event.type_index()];
  if (!outline) outline = outline_of(event.type());
  if (!outline->is_fixed) return add_by_visiting(track, event, *outline);
  TrackEvent instant{*writer_, track, TrackEvent::Type::instant};
  instant.set_name(event.name(), outline->name);
  for (Argument& argument : outline->arguments) {
    if (argument.value_field == annotation::string_value) {
      instant.add_string(argument.name, argument.cache, event[argument.string]);
    } else {
      instant.add_integer(argument.name, argument.cache, argument.value_field, event[argument.integer]);
    }
  }
  instant.end(event.time(), outline->packed_origin | Origin{.cpu = event.cpu()}.packed());
}

void Instants::add_by_visiting(Track track, const Event& event, Outline& outline) {
  TrackEvent instant{*writer_, track, TrackEvent::Type::instant};
  instant.set_name(event.name(), outline.name);
  Annotator annotator{instant};
  event.visit(Scope::common_context, annotator);
  event.visit(Scope::context, annotator);
  outline.origin.context_fields = std::min(annotator.count(), Origin::most_context_fields);
  outline.origin.cpu = event.cpu();
  event.visit(Scope::payload, annotator);
  instant.end(event.time(), outline.origin.packed());
}

}  // namespace tracebraid::tools::perfetto
