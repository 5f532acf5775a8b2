#include <array>
#include <tracebraid/text.hpp>

#include "tools/print/renderers.hpp"
#include "tools/shared/fields/json_fields.hpp"

namespace tracebraid::tools {
namespace {

bool has_members(const std::shared_ptr<const FieldType>& scope) { return scope && !scope->members.empty(); }

void make_line(LineTemplate& line, const PrintOptions& options) {
  const EventType& type = line.type();
  const SymbolTable* const symbols = options.symbols_of(type);
  line.add_text(type.trace->clock.counts_ticks ? R"({"time_ticks":)" : R"({"time_ns":)");
  line.add_time();
  line.add_text(R"(,"cpu":)");
  line.add_cpu("null");
  std::string name = R"(,"name":)";
  append_json_string(name, type.name);
  line.add_text(name + R"(,"fields":)");
  add_json_object(line, std::array{Scope::payload}, JsonPlace::line, symbols);
  if (has_members(type.common_context) || has_members(type.context)) {
    line.add_text(R"(,"context":)");
    add_json_object(line, std::array{Scope::common_context, Scope::context}, JsonPlace::line, symbols);
  }
}

}  // namespace

std::unique_ptr<Renderer> jsonl_renderer(const TraceSet& traces, const PrintOptions& options,
                                         const Destination& destination) {
  return std::make_unique<TemplateRenderer>(
      traces, [&options](LineTemplate& line) { make_line(line, options); }, "", "}\n", destination);
}

}  // namespace tracebraid::tools
