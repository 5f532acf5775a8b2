#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tracebraid/pass.hpp>
#include <vector>

#include "tools/python/reader.hpp"
#include "tools/shared/request/options.hpp"

/// The three kinds of rows. A mistake in the arguments throws `UsageError` here, before anything is read.
namespace tracebraid::python {

/// The columns of `print --format csv`. In `fields`, "*" stands for all.
std::shared_ptr<Source> event_source(const TraceSet& traces, const tools::PassOptions& options,
                                     std::vector<std::string> fields, bool with_thread);
/// `longer_than` is a duration, or empty.
std::shared_ptr<Source> list_source(const TraceSet& traces, const tools::PassOptions& options, const std::string& kind,
                                    const std::string& longer_than);
/// The columns of `stats --format csv`.
std::shared_ptr<Source> table_source(std::shared_ptr<const Results> results, const std::string& name);

/// Runs a pass until it ends or the queue is cancelled. Its gaps and notes go to the queue as warnings.
void run_into(BatchQueue& queue, const TraceSet& traces, Registry registry, Pass pass);
/// Throws the `UsageError` that reading the source would, if any.
void check_arguments(const Source& source);

}  // namespace tracebraid::python
