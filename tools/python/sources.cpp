#include "tools/python/sources.hpp"

#include <algorithm>
#include <tracebraid/error.hpp>
#include <tracebraid/ordered_records.hpp>

#include "tools/shared/request/passes.hpp"

namespace tracebraid::python {
namespace {

/// Warns as soon as the pass comes to a gap, since whoever reads the rows may never get to the end.
struct GapWatcher {
  GapWarnings* warnings;

  void subscribe(Setup& setup) const {
    const OrderedRecords<Gap> gaps{setup, [this](const Gap& gap) { warnings->add(gap); }};
    setup.on_gap([gaps, begin = setup.range().begin](const Gap& gap) {
      if (gap.begin >= begin || gap.end > begin) gaps.add(gap);
    });
  }
};

}  // namespace

void run_into(BatchQueue& queue, const TraceSet& traces, Registry registry, Pass pass) {
  GapWarnings warnings{[&queue](Warning warning) { queue.push(std::move(warning)); }, tools::counts_ticks(traces)};
  registry.add_mergeable<GapWatcher>("gap-warnings", "", &warnings);
  pass.hooks.emplace_back("gap-warnings");
  pass.stop = queue.cancellation();
  const Results results = run(traces, registry, pass);
  warnings.finish(results.gaps);
  for (const std::string& note : results.notes) queue.push(Warning{Warning::Kind::note, note});
}

void check_arguments(const Source& source) {
  // A pass that is cancelled from the start builds its hooks, which find the mistakes, and reads nothing.
  BatchQueue queue;
  queue.cancel();
  try {
    source.produce(source.schema, queue);
  } catch (const UsageError&) {
    throw;
  } catch (const Error&) {
    return;
  }
}

}  // namespace tracebraid::python
