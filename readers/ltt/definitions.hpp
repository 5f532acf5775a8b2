#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/open.hpp>
#include <vector>

#include "readers/ltt/marker_format.hpp"

namespace tracebraid::ltt {

/// The three generations that keep their event definitions in text files.
enum class Dialect : std::uint8_t { prototype, version22, facility };

/// A type as a definition file spells it. Its size and padding depend on the machine that recorded a trace.
struct Definition {
  std::string kind;  ///< The element or keyword: "uint", "struct", "typeref"...
  std::string name;  ///< Of the field or event.
  std::string size;  ///< Also an array's length, or the name that a "typeref" refers to.
  std::string format;
  bool is_network = false;
  std::vector<std::pair<std::string, std::string>> labels;  ///< Each with its value, if one was written.
  std::vector<Definition> parts;
  std::size_t offset = 0;
};

/// A named group of events. An event's id follows from its position.
struct Facility {
  std::string name;
  Dialect dialect = Dialect::version22;
  std::vector<Definition> events;  ///< Structures, or of no kind if they have no payload.
  std::map<std::string, Definition> types;

  /// Replaces each reference to a named type by that type, and checks all. Throws `SyntaxError`.
  void resolve();
  [[nodiscard]] std::uint32_t checksum() const;
};

// These throw `SyntaxError`.
std::vector<Facility> parse_xml_definitions(std::string_view text, Dialect dialect);
Facility parse_event_definitions(std::string_view text, std::string name);

/// Reads a definition file. Failures throw `Error`, with the file, the line and what was expected.
std::vector<Facility> read_definitions(const std::filesystem::path& file, Dialect dialect);
/// The files with that extension in the trace's own folder of definitions, then in the one that the options name.
std::vector<std::filesystem::path> definition_files(const std::filesystem::path& own, const OpenOptions& options,
                                                    std::string_view extension);

/// The payload of an event as `machine` stores it.
FieldType payload_of(const Definition& event, Dialect dialect, const Machine& machine);

}  // namespace tracebraid::ltt
