#pragma once

namespace tracebraid::tools {

/// Metadata and kernel state are many small objects, which take fewer faults and TLB misses in huge pages.
/// It binds the whole process, so it is for the command to call, not the library.
void put_heap_in_huge_pages();

}  // namespace tracebraid::tools
