#include <fmt/format.h>

#include <tracebraid/text.hpp>

#include "tools/print/json_fields.hpp"
#include "tools/print/renderers.hpp"

namespace tracebraid::tools {
namespace {

bool has_members(const std::shared_ptr<const FieldType>& scope) { return scope && !scope->members.empty(); }

class JsonlRenderer final : public Renderer {
 public:
  JsonlRenderer(const TraceSet& traces, Destination destination) : destination_{std::move(destination)} {
    for (const EventType* type : traces.types()) {
      std::string& head = heads_.emplace_back(R"(,"name":)");
      append_json_string(head, type->name);
      head += type->payload ? R"(,"fields":)" : R"(,"fields":{})";
    }
  }

  void render(std::span<const Event> events, std::string& out) const override {
    JsonFields fields{out};
    for (const Event& event : events) {
      out.append(R"({"time_ns":)").append(fmt::format_int{event.time().count()}.c_str()).append(R"(,"cpu":)");
      const auto cpu = event.cpu();
      out += cpu ? fmt::format_int{*cpu}.c_str() : "null";
      out += heads_[event.type_index()];
      event.visit(Scope::payload, fields);
      write_context(event, fields, out);
      out += "}\n";
    }
  }

  void write(std::span<const Event> /*events*/, std::string_view bytes) override { destination_.write(bytes); }

 private:
  /// The two contexts become one object.
  static void write_context(const Event& event, JsonFields& fields, std::string& out) {
    const bool has_common = has_members(event.type().common_context);
    const bool has_own = has_members(event.type().context);
    if (has_common || has_own) out += R"(,"context":)";
    if (has_common) event.visit(Scope::common_context, fields);
    const std::size_t seam = out.size() - 1;
    if (has_own) event.visit(Scope::context, fields);
    if (has_common && has_own) out.replace(seam, 2, ",");
  }

  Destination destination_;
  std::vector<std::string> heads_;
};

}  // namespace

std::unique_ptr<Renderer> jsonl_renderer(const TraceSet& traces, const Destination& destination) {
  return std::make_unique<JsonlRenderer>(traces, destination);
}

}  // namespace tracebraid::tools
