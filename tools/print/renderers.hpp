#pragma once

#include <memory>
#include <ostream>
#include <tracebraid/pass.hpp>

#include "tools/command/options.hpp"

namespace tracebraid::tools {

/// Where printed events go.
struct Destination {
  std::ostream* out;
  std::string name;
  bool is_terminal = false;

  /// Throws as `flush` does. A terminal gets no control codes.
  void write(std::string_view lines) const;
};

std::unique_ptr<Renderer> text_renderer(const TraceSet& traces, const Options& options, const Destination& destination);
std::unique_ptr<Renderer> jsonl_renderer(const TraceSet& traces, const Destination& destination);
std::unique_ptr<Renderer> csv_renderer(const TraceSet& traces, const Options& options, const Destination& destination);

}  // namespace tracebraid::tools
