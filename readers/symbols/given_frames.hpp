#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "readers/symbols/stack_table.hpp"

namespace tracebraid::symbols {

/// Locations for frames that the recorder has named itself. It is safe to share between threads.
class GivenFrames {
 public:
  struct Given {
    std::string_view function;  ///< Empty if the recorder did not know it.
    std::string_view module_path;
    std::uint64_t address = 0;
    bool is_kernel = false;
    bool is_inlined = false;
  };

  /// `note` is for the modules that have frames without names, as `Lack` takes it.
  GivenFrames(StackTable& table, std::string_view note);
  GivenFrames(const GivenFrames&) = delete;
  GivenFrames& operator=(const GivenFrames&) = delete;
  ~GivenFrames();

  const Location* location(const Given& frame);

 private:
  class GivenCode;

  StackTable* table_;
  std::string_view note_;
  std::mutex mutex_;
  std::map<std::pair<std::string, bool>, std::unique_ptr<GivenCode>> codes_;
};

}  // namespace tracebraid::symbols
