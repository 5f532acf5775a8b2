#include <tracebraid/tracebraid.hpp>

namespace tb = tracebraid;

struct RequestSizes {
  struct Totals {
    std::uint64_t count = 0;
    tb::Histogram sizes;
  };

  static void subscribe(tb::Setup& setup, Totals& totals) {
    const auto least = setup.option<std::uint64_t>("least", 1, "Ignore requests of fewer sectors");
    auto issues = setup.subscribe("block_rq_issue");
    issues.call([&totals, least, sectors = issues.field<std::uint64_t>("nr_sector")](const tb::Event& event) {
      if (event[sectors] < least) return;
      ++totals.count;
      totals.sizes.add(512 * event[sectors]);
    });
  }

  static void finish(const Totals& totals, tb::Results& results) {
    results.table("request_sizes", tb::sum<std::uint64_t>("count"), tb::distribution("bytes"))
        .add(totals.count, totals.sizes);
  }
};

TRACEBRAID_PLUGIN(registry) { registry.add_mergeable<RequestSizes>("request-sizes", "Sizes of disk requests"); }
