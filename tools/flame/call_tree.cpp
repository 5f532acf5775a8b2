#include "tools/flame/call_tree.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {
namespace {

/// The stacks of one or two profiles, with their common beginnings joined.
class CallTree {
 public:
  explicit CallTree(std::span<const Profile> profiles) : profile_count_{profiles.size()} {
    frames_.push_back({.code = code_of({"all", "", "thread"})});
    for (std::size_t side = 0; side < profiles.size(); ++side) add(profiles[side], side);
  }

  /// Joins the frames that are too light to be among the heaviest `most`. Returns whether there were any.
  bool prune(std::size_t most) {
    if (frames_.size() <= most) return false;
    std::vector<std::uint64_t> totals;
    for (const TreeFrame& frame : frames_) totals.push_back(frame.total);
    // Each frame that stays may get one more child, for those that do not.
    const auto first_dropped = totals.begin() + static_cast<std::ptrdiff_t>(most / 2);
    std::ranges::nth_element(totals, first_dropped, std::greater{});

    const std::uint32_t rest = code_of({"[smaller frames]", "", "unknown"});
    const std::vector<TreeFrame> all = std::exchange(frames_, {frames_.front()});
    children_.clear();
    std::vector<std::uint32_t> places(all.size());
    for (std::size_t index = 1; index < all.size(); ++index) {
      const TreeFrame& frame = all[index];
      const std::uint32_t parent = places[frame.parent];
      const std::uint32_t code = frame.total > *first_dropped ? frame.code : rest;
      places[index] = frames_[parent].code == rest ? parent : child_of(parent, code);
      add_up(frames_[places[index]].own, frame.own);
    }
    return true;
  }

  /// Frames come after their parents, and siblings by name, so that two pages have the same layout.
  void write(JsonWriter& json) const {
    std::vector<std::vector<std::uint32_t>> children(frames_.size());
    for (std::uint32_t index = 1; index < frames_.size(); ++index) children[frames_[index].parent].push_back(index);
    std::vector<std::uint32_t> order{0};
    std::vector<std::int64_t> parents{-1};
    for (std::size_t place = 0; place < order.size(); ++place) {
      std::vector<std::uint32_t>& siblings = children[order[place]];
      std::ranges::sort(siblings, {}, [this](std::uint32_t index) { return codes_[frames_[index].code]; });
      for (const std::uint32_t sibling : siblings) order.push_back(sibling);
      parents.resize(order.size(), static_cast<std::int64_t>(place));
    }
    json.key("parents").array(parents);
    write_codes(json, order);
    json.key("own").begin_array();
    for (std::size_t side = 0; side < profile_count_; ++side) {
      json.begin_array();
      for (const std::uint32_t index : order) json.value(frames_[index].own.at(side));
      json.end_array();
    }
    json.end_array();
  }

 private:
  using Code = std::array<std::string_view, 3>;  ///< A name, a module and a kind.
  struct TreeFrame {
    std::uint32_t parent = 0;
    std::uint32_t code = 0;
    std::array<std::uint64_t, 2> own{};  ///< By profile.
    std::uint64_t total = 0;             ///< In all profiles, with the children. It serves only to prune.
  };

  std::uint32_t code_of(const Code& code) {
    // A library's file name changes with its version, so two profiles are matched by the names of functions alone.
    const Code key = profile_count_ == 1 ? code : Code{code[0], "", code[2]};
    const auto [known, is_new] = code_places_.try_emplace(key, codes_.size());
    if (is_new) codes_.push_back(code);
    return known->second;
  }

  std::uint32_t child_of(std::uint32_t parent, std::uint32_t code) {
    const auto [known, is_new] = children_.try_emplace({parent, code}, frames_.size());
    if (is_new) frames_.push_back({parent, code});
    return known->second;
  }

  void add(const Profile& profile, std::size_t side) {
    std::vector<std::uint32_t> codes;
    for (const Profile::Function& function : profile.functions) {
      const std::string_view space = function.is_kernel ? "kernel" : "user";
      codes.push_back(code_of({function.name, function.module, function.is_named ? space : "unknown"}));
    }
    for (const Profile::Stack& stack : profile.stacks) {
      std::uint32_t frame = 0;
      const auto descend = [&](std::uint32_t code) {
        frame = child_of(frame, code);
        frames_[frame].total += stack.weight;
      };
      descend(code_of({stack.comm, "", "thread"}));
      for (const std::uint32_t function : stack.functions) descend(codes[function]);
      frames_[frame].own.at(side) += stack.weight;
    }
  }

  /// Only those that some frame still has.
  void write_codes(JsonWriter& json, std::span<const std::uint32_t> order) const {
    absl::flat_hash_map<std::uint32_t, std::size_t> places;
    std::vector<std::size_t> of_frames;
    json.key("codes").begin_array();
    for (const std::uint32_t index : order) {
      const auto [known, is_new] = places.try_emplace(frames_[index].code, places.size());
      of_frames.push_back(known->second);
      const auto& [name, module, kind] = codes_[known->first];
      if (is_new) json.begin_array().value(printable(name)).value(printable(module)).value(kind).end_array();
    }
    json.end_array().key("frameCodes").array(of_frames);
  }

  std::size_t profile_count_;
  std::vector<Code> codes_;
  std::map<Code, std::uint32_t> code_places_;
  std::vector<TreeFrame> frames_;  ///< Each after its parent. The first is the root.
  absl::flat_hash_map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> children_;  ///< By parent and code.
};

/// "1.99 s of cpu-clock in 3,982 samples".
std::string weight_in_words(const Profile& profile) {
  const std::string weight = profile.is_time() ? format_duration(Time{profile.weight()})
                                               : fmt::format("{} {}", format_count(profile.weight()), profile.unit);
  const std::string count = format_count(profile.count());
  const std::string_view plural = profile.count() == 1 ? "" : "s";
  if (profile.event == Profile::off_cpu_event) return fmt::format("{} off a CPU, in {} wait{}", weight, count, plural);
  return fmt::format("{} of {}, in {} sample{}", weight, profile.event, count, plural);
}

}  // namespace

void write_call_tree(JsonWriter& json, std::span<const Profile> profiles, std::size_t most_frames) {
  CallTree tree{profiles};
  std::string summary = weight_in_words(profiles.back()) + ".";
  if (profiles.size() > 1) {
    summary = fmt::format("Before: {}. After: {} A frame is as wide as both together.",
                          weight_in_words(profiles.front()), summary);
  }
  if (tree.prune(most_frames)) summary += " The smallest frames are joined; a shorter range or one thread shows them.";
  json.begin_object().member("summary", printable(summary)).member("isTime", profiles.back().is_time());
  tree.write(json);
  json.end_object();
}

}  // namespace tracebraid::tools
