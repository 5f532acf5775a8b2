#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "engine/support/buffer.hpp"

namespace tracebraid {

/// A pipe, a file of tracefs, or "-" for standard input. Failures throw `Error`.
class PipeInput {
 public:
  explicit PipeInput(const std::filesystem::path& path);
  PipeInput(const PipeInput&) = delete;
  PipeInput& operator=(const PipeInput&) = delete;
  ~PipeInput();

  /// Adds to `pending` what comes within that time. Returns whether there was anything.
  bool read(std::chrono::milliseconds patience);
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// What has been read, and not yet dropped.
  [[nodiscard]] std::string_view pending() const { return {bytes_.data(), bytes_.size()}; }
  void drop(std::size_t size_bytes);
  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  int descriptor_ = 0;
  bool is_own_ = false;
  bool is_file_ = false;
  bool has_ended_ = false;
  Buffer<char> bytes_;
};

}  // namespace tracebraid
