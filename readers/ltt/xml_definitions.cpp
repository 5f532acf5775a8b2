#include <fmt/core.h>

#include "readers/ltt/definitions.hpp"
#include "readers/ltt/loose_xml.hpp"

namespace tracebraid::ltt {
namespace {

void expect_name(const Element& element, std::string_view name) {
  if (element.name != name) element.fail(fmt::format("expected <{}>, but found <{}>", name, element.name));
}

void expect_children(const Element& element, std::size_t count) {
  if (element.children.size() != count) {
    element.fail(fmt::format("expected {} in <{}>, but found {}",
                             count == 1 ? "one type" : fmt::format("{} types", count), element.name,
                             element.children.size()));
  }
}

Definition read_type(const Element& element, Dialect dialect);

/// The one type inside a `field`, `type` or `event`, under that element's name.
Definition read_named(const Element& element, Dialect dialect) {
  expect_children(element, 1);
  Definition type = read_type(element.children.front(), dialect);
  type.name = element.at("name");
  return type;
}

std::vector<Definition> read_fields(const Element& element, Dialect dialect) {
  std::vector<Definition> fields;
  for (const Element& field : element.children) {
    expect_name(field, "field");
    fields.push_back(read_named(field, dialect));
  }
  return fields;
}

Definition read_type(const Element& element, Dialect dialect) {
  Definition type{element.name, "", element.get("size"), element.get("format"), element.attributes.contains("network"),
                  {},           {}, element.offset};
  if (type.kind == "union" && dialect != Dialect::facility) element.fail("LTT 2.2 never gave a union a layout");
  if (type.kind == "struct" || type.kind == "union") {
    type.parts = read_fields(element, dialect);
  } else if (type.kind == "enum") {
    for (const Element& label : element.children) {
      expect_name(label, "label");
      type.labels.emplace_back(label.at("name"), label.get("value"));
    }
  } else if (type.kind == "array" || type.kind == "sequence") {
    const bool has_count_type = type.kind == "sequence" && dialect == Dialect::facility;
    expect_children(element, has_count_type ? 2 : 1);
    if (!has_count_type) type.size = element.at(type.kind == "array" ? "size" : "lengthsize");
    for (const Element& part : element.children) type.parts.push_back(read_type(part, dialect));
  } else {
    expect_children(element, 0);
    if (type.kind == "typeref") type.size = element.at("name");
  }
  return type;
}

Definition read_event(const Element& element, Dialect dialect) {
  if (dialect != Dialect::facility && !element.children.empty()) return read_named(element, dialect);
  Definition event;
  event.kind = dialect == Dialect::facility ? "struct" : "";
  event.name = element.at("name");
  event.parts = read_fields(element, dialect);
  return event;
}

}  // namespace

std::vector<Facility> parse_xml_definitions(std::string_view text, Dialect dialect) {
  std::vector<Facility> facilities;
  for (const Element& element : parse_loose_xml(text)) {
    expect_name(element, "facility");
    Facility& facility = facilities.emplace_back();
    facility.name = element.at("name");
    facility.dialect = dialect;
    for (const Element& child : element.children) {
      if (child.name == "type") {
        facility.types[child.at("name")] = read_named(child, dialect);
      } else {
        expect_name(child, "event");
        facility.events.push_back(read_event(child, dialect));
      }
    }
    facility.resolve();
  }
  return facilities;
}

}  // namespace tracebraid::ltt
