#pragma once

#include <string_view>

/// Source files that the build copies into the command.
namespace tracebraid::embedded {

extern const std::string_view page_html;
extern const std::string_view page_css;
extern const std::string_view page_js;
extern const std::string_view chart_library;
extern const std::string_view cluster_driver;

}  // namespace tracebraid::embedded
