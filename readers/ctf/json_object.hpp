#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <tracebraid/error.hpp>

namespace tracebraid::ctf {

using Json = nlohmann::ordered_json;

/// A JSON object of CTF 2 metadata. It checks each property as it is asked for, and at the end refuses the others.
class Object {
 public:
  explicit Object(const Json& json, const std::string& what) : json_{&json} {
    if (!json.is_object()) throw Error{what + " must be an object"};
  }

  [[noreturn]] static void fail(const std::string& name, const std::string& complaint) {
    throw Error{'"' + name + "\" " + complaint};
  }

  const Json* find(const std::string& name) {
    const auto found = json_->find(name);
    if (found == json_->end()) return nullptr;
    known_.insert(name);
    return &*found;
  }
  const Json& at(const std::string& name) {
    const Json* const value = find(name);
    if (value == nullptr) fail(name, "is missing");
    return *value;
  }
  const Json& list(const std::string& name) {
    if (!at(name).is_array()) fail(name, "must be an array");
    return at(name);
  }
  /// Without a fallback, the property is required.
  std::uint64_t whole(const std::string& name, std::optional<std::uint64_t> fallback = {}) {
    if (fallback && find(name) == nullptr) return *fallback;
    if (!at(name).is_number_unsigned()) fail(name, "must be a whole number");
    return at(name).get<std::uint64_t>();
  }
  std::string text(const std::string& name, const std::optional<std::string>& fallback = {}) {
    if (fallback && find(name) == nullptr) return *fallback;
    if (!at(name).is_string()) fail(name, "must be a string");
    return at(name).get<std::string>();
  }
  /// The place of the property's value among `words`.
  std::size_t choice(const std::string& name, std::initializer_list<std::string_view> words,
                     const std::optional<std::string>& fallback = {}) {
    const std::string word = text(name, fallback);
    const auto* const found = std::find(words.begin(), words.end(), word);
    if (found == words.end()) fail(name, "cannot be \"" + word + '"');
    return static_cast<std::size_t>(found - words.begin());
  }

  void finish() {
    if (const Json* attributes = find("attributes"); attributes != nullptr && !attributes->is_object())
      fail("attributes", "must be an object");
    if (const Json* extensions = find("extensions");
        extensions != nullptr && (!extensions->is_object() || !extensions->empty())) {
      fail("extensions", "are not supported");
    }
    for (const auto& [name, value] : json_->items()) {
      if (!known_.contains(name))
        fail(name, name == "user-attributes" ? "belongs to a draft of CTF 2, which we do not read"
                                             : "is not a known property here");
    }
  }

 private:
  const Json* json_;
  std::set<std::string> known_;
};

}  // namespace tracebraid::ctf
