#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)

namespace tracebraid {

/// Whatever stops the work. The message is for the user: it names the file, the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One file or folder is at fault. The message is its path, and then the cause.
class FileError : public Error {
 public:
  FileError(const std::filesystem::path& path, const std::string& reason)
      : Error{path.string() + ": " + reason}, file{path}, cause{reason} {}

  std::filesystem::path file;
  std::string cause;
};

/// The request is at fault, not the trace: an unknown hook, say, or a malformed filter.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// What a hook makes cannot be written, as on a full disk. That is not the hook's fault, so it leaves a pass as it is.
class OutputError : public Error {
 public:
  using Error::Error;
};

/// A hook is at fault, not the trace. The message names the hook.
class HookError : public Error {
 public:
  using Error::Error;
};

}  // namespace tracebraid

#pragma GCC visibility pop
