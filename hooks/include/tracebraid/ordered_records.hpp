#pragma once

#include <cstring>
#include <string>
#include <tracebraid/hook.hpp>
#include <type_traits>

#pragma GCC visibility push(default)

namespace tracebraid {

/// For a mergeable hook that pairs events, of which the second may reach another worker: each instance adds small
/// records, and the first instance gets them all in the order of the stream.
template <class Record>
  requires std::is_trivially_copyable_v<Record>
class OrderedRecords {
 public:
  /// `consume` runs beside the first instance's callbacks, so it must share nothing with them. `finish` may read both.
  OrderedRecords(Setup& setup, std::invocable<const Record&> auto consume)
      : bytes_{&setup.ordered_output([consume](std::string_view bytes) {
          for (; !bytes.empty(); bytes.remove_prefix(sizeof(Record))) {
            Record record;
            std::memcpy(&record, &bytes.front(), sizeof record);
            consume(record);
          }
        })} {}

  void add(const Record& record) { bytes_->append(reinterpret_cast<const char*>(&record), sizeof record); }

 private:
  std::string* bytes_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
