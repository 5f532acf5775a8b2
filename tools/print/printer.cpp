#include "tools/print/renderers.hpp"

namespace tracebraid::tools {
namespace {

/// Consecutive events, and then their lines.
struct PrintedLines {
  std::vector<Event> events;
  std::string threads;
  std::string text;

  [[nodiscard]] bool empty() const { return events.empty(); }
  void clear() {
    events.clear();
    threads.clear();
    text.clear();
  }
};

/// Gathers one worker's events, since rendering many at once is much faster than one at a time.
class LineMaker {
 public:
  LineMaker(Setup& setup, const PrintOptions& options, Renderer& renderer)
      : lines_{&setup.ordered_output<PrintedLines>(
            [&renderer](const PrintedLines& lines) { renderer.write(lines.events, lines.text); },
            [this, &renderer] {
              if (!lines_->empty()) renderer.render(lines_->events, lines_->threads, lines_->text);
            })} {
    const Subscription all = setup.subscribe("*", Priority::before_state);
    if (!options.with_thread) {
      all.call([&events = lines_->events](const Event& event) { events.push_back(event); });
      return;
    }
    all.call([lines = lines_, speller = ThreadSpeller{setup, options.format}](const Event& event) mutable {
      lines->events.push_back(event);
      speller.spell(event, lines->threads);
    });
  }

 private:
  PrintedLines* lines_;
};

class Printer {
 public:
  Printer(const Setup& setup, const PrintOptions* options,
          const std::function<std::shared_ptr<Renderer>(const Setup&)>& make)
      : options_{options}, renderer_{setup.shared<Renderer>([&] { return make(setup); })} {}

  void subscribe(Setup& setup) const { setup.keep<LineMaker>(setup, *options_, *renderer_); }
  void finish(Results& /*results*/) const { renderer_->finish(); }

 private:
  const PrintOptions* options_;
  std::shared_ptr<Renderer> renderer_;
};

}  // namespace

void add_printer(Registry& registry, const PrintOptions& options,
                 const std::function<std::shared_ptr<Renderer>(const Setup&)>& make) {
  registry.add_mergeable<Printer>("print", "", &options, make);
}

}  // namespace tracebraid::tools
