#include <tracebraid/tracebraid.hpp>

namespace tb = tracebraid;
using tb::kernel::Status;
using tb::kernel::Thread;

// How long was each request of a program on a CPU, runnable, and asleep?
class Requests final : public tb::Hook {
 public:
  explicit Requests(tb::OrderedSetup& setup) : kernel_{&setup.require<tb::kernel::State>()} {
    auto begins = setup.subscribe("workload:request_begin");
    begins.call([this, id = begins.field<std::int64_t>("id")](const tb::Event& event) {
      if (const Thread* thread = kernel_->running(event))
        open_[thread] = {event[id], event.time(), Status::running, {}};
    });
    setup.subscribe("workload:request_end").call([this](const tb::Event& event) {
      update(kernel_->running(event), event.time());
      if (const auto request = open_.extract(kernel_->running(event))) done_.push_back(request.mapped());
    });
    kernel_->on_switch(setup, [this](const tb::Event& event, const tb::kernel::Switch& change) {
      update(change.previous, event.time());
      update(change.next, event.time());
    });
    kernel_->on_wakeup(setup, [this](const tb::Event& event, const tb::kernel::Wakeup& wakeup) {
      update(wakeup.thread, event.time());
    });
    // A loss may hide any part of a request.
    setup.on_gap([this](const tb::Gap& /*gap*/) { open_.clear(); });
  }

  void finish(tb::Results& results) override {
    auto table = results.table("requests", tb::local<std::int64_t>("id"), tb::sum<tb::Time>("running_ns"),
                               tb::sum<tb::Time>("runnable_ns"), tb::sum<tb::Time>("asleep_ns"),
                               tb::sum<tb::Time>("unknown_ns"));
    for (auto& [id, since, status, spent] : done_) {
      table.add(id, spent[Status::running], spent[Status::runnable], spent[Status::sleeping] + spent[Status::blocked],
                spent[Status::unknown]);
    }
  }

 private:
  struct Request {
    std::int64_t id;
    tb::Time since;
    Status status;
    std::map<Status, tb::Time> spent;
  };

  void update(const Thread* thread, tb::Time now) {
    const auto found = open_.find(thread);
    if (found == open_.end()) return;
    Request& request = found->second;
    request.spent[request.status] += now - request.since;
    request.since = now;
    request.status = kernel_->status(*thread);
  }

  const tb::kernel::State* kernel_;
  std::map<const Thread*, Request> open_;
  std::vector<Request> done_;
};

TRACEBRAID_PLUGIN(registry) { registry.add_ordered<Requests>("requests", "Where the time of each request went"); }
