#pragma once

#include <functional>
#include <memory>
#include <utility>

#pragma GCC visibility push(default)

/// How the engine moves chunks whose type it does not know. This is not part of the API.
namespace tracebraid::detail {

/// One instance's end of `Setup::ordered_output`.
class Output {
 public:
  virtual ~Output() = default;

  /// Takes what the callbacks have added. `chunk` is null, or one that has been consumed, whose room serves again.
  virtual void move_to(std::shared_ptr<void>& chunk) = 0;
  /// Takes a chunk of any instance of the same output, and leaves it empty.
  virtual void consume(void* chunk) = 0;
  virtual void consume_own() = 0;
};

template <class Chunk>
class OutputOf final : public Output {
 public:
  explicit OutputOf(std::function<void(Chunk&)> consumer) : consumer_{std::move(consumer)} {}

  void move_to(std::shared_ptr<void>& chunk) override {
    if (!chunk) chunk = std::make_shared<Chunk>();
    std::swap(own, *static_cast<Chunk*>(chunk.get()));
  }
  void consume(void* chunk) override {
    Chunk& typed = *static_cast<Chunk*>(chunk);
    if (!typed.empty()) consumer_(typed);
    typed.clear();
  }
  void consume_own() override { consume(&own); }

  Chunk own{};

 private:
  std::function<void(Chunk&)> consumer_;
};

}  // namespace tracebraid::detail

#pragma GCC visibility pop
