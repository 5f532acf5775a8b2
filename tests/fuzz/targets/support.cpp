#include "tests/fuzz/targets/support.hpp"

#include <tracebraid/tracebraid.hpp>

#include "readers/common/temporary.hpp"
#include "tools/shared/fields/text_fields.hpp"

namespace tracebraid::fuzz {
namespace {

class EventReader final : public Hook {
 public:
  explicit EventReader(OrderedSetup& setup) : stacks_{setup.traces()} {
    setup.subscribe("*").call([this](const Event& event) {
      std::string text;
      tools::Appender out{text};
      tools::TextFields fields{out};
      event.visit(Scope::block, fields);
      event.visit(fields);
      static_cast<void>(event.payload_bytes());
      static_cast<void>(stacks_.frames(stacks_.of(event)));
    });
  }
  void finish(Results& /*results*/) override {}

 private:
  Stacks stacks_;
};

}  // namespace

bool attempt(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

const std::filesystem::path& scratch() {
  static const TemporaryFolder folder;
  return folder.path();
}

const Registry& all_hooks() {
  static const Registry registry = [] {
    Registry made = builtin_hooks();
    made.add_ordered<EventReader>("reader", "");
    return made;
  }();
  return registry;
}

Pass reading_pass(const TraceSet& traces) {
  Pass pass{.hooks = default_hooks(traces), .threads = 1};
  pass.hooks.emplace_back("reader");
  return pass;
}

}  // namespace tracebraid::fuzz
