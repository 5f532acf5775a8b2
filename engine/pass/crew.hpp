#pragma once

#include <functional>

namespace tracebraid {

/// Runs one function on up to a given number of oneTBB's threads, more of which can be called in as work appears.
class Crew {
 public:
  /// `work` must not throw. Returns when every call of it has returned.
  static void run(unsigned threads, const std::function<void(Crew&)>& work);

  /// Starts one more call of the function, on another thread if one is free.
  virtual void recruit() = 0;

 protected:
  ~Crew() = default;
};

}  // namespace tracebraid
