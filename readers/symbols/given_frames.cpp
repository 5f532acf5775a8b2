#include "readers/symbols/given_frames.hpp"

#include <tuple>

namespace tracebraid::symbols {

/// One address can have several frames, so its own addresses are only their numbers.
class GivenFrames::GivenCode final : public Code {
 public:
  GivenCode(Module module, std::string_view note) : Code{std::move(module)}, note_{note} {}

  std::uint64_t number_of(const Given& given) {
    const std::scoped_lock lock{mutex_};
    const auto [entry, is_new] =
        numbers_.try_emplace({std::string{given.function}, given.address, given.is_inlined}, frames_.size());
    if (is_new)
      frames_.emplace_back(frame_named(std::get<0>(entry->first), given.address)).is_inlined = given.is_inlined;
    return entry->second;
  }

  [[nodiscard]] std::vector<Frame> frames(std::uint64_t number) const override {
    const std::scoped_lock lock{mutex_};
    return {frames_[number]};
  }
  [[nodiscard]] Lack lack() const override {
    return module().name == unknown_module ? Lack{} : Lack{note_, module().path};
  }

 private:
  std::string_view note_;
  mutable std::mutex mutex_;
  absl::node_hash_map<std::tuple<std::string, std::uint64_t, bool>, std::uint64_t> numbers_;
  std::vector<Frame> frames_;
};

GivenFrames::GivenFrames(StackTable& table, std::string_view note) : table_{&table}, note_{note} {}
GivenFrames::~GivenFrames() = default;

const Location* GivenFrames::location(const Given& frame) {
  const std::string_view path = frame.module_path.empty() ? unknown_module : frame.module_path;
  std::unique_lock lock{mutex_};
  auto& code = codes_[{std::string{path}, frame.is_kernel}];
  if (!code) code = std::make_unique<GivenCode>(module_at(path, frame.is_kernel), note_);
  lock.unlock();
  return table_->location(*code, code->number_of(frame));
}

}  // namespace tracebraid::symbols
