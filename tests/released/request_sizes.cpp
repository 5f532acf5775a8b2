#include <tracebraid/tracebraid.hpp>

namespace tb = tracebraid;

class RequestSizes final : public tb::Hook {
 public:
  explicit RequestSizes(tb::Setup& setup) {
    const auto least = setup.option<std::uint64_t>("least", 1, "Ignore requests of fewer sectors");
    auto issues = setup.subscribe("*block_rq_issue");
    issues.call([this, least, sectors = issues.field<std::uint64_t>("nr_sector")](const tb::Event& event) {
      if (event[sectors] >= least) sizes_.add(512 * event[sectors]);
    });
  }

  void merge(const RequestSizes& other) { sizes_.merge(other.sizes_); }

  void finish(tb::Results& results) override {
    results.table("request_sizes", tb::sum<std::uint64_t>("count"), tb::distribution("bytes"))
        .add(sizes_.count(), sizes_);
  }

 private:
  tb::Histogram sizes_;
};

TRACEBRAID_PLUGIN(registry) { registry.add_mergeable<RequestSizes>("request-sizes", "Sizes of disk requests"); }
