#pragma once

#include <string>

/// Each target gives one input to a group of parsers, and then uses what they made of it. They may refuse the input
/// with `Error`. Any other exception, a sanitizer's report or a hang is a fault.
namespace tracebraid::fuzz {

/// The files of a trace in any format, as bundle.hpp joins them.
void trace_files(const std::string& input);
/// CTF's TSDL, and the JSON of CTF 2.
void metadata(const std::string& input);
/// The other formats' descriptions of events: LTT's definitions and markers, and ftrace's formats.
void definitions(const std::string& input);
/// What perf or a tracer's text would send through a pipe.
void live_pipe(const std::string& input);
/// A line with the address of a session, and then all that LTTng's relay answers.
void relay_answers(const std::string& input);
/// A binary, a perf map or a copy of `kallsyms`.
void symbol_files(const std::string& input);
/// What `stats --format json` wrote.
void saved_results(const std::string& input);
/// What a user or the page of `view` asks for. The first word tells which kind of request follows.
void requests(const std::string& input);

}  // namespace tracebraid::fuzz
