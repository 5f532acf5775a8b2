#pragma once

#include <memory>
#include <tracebraid/trace.hpp>
#include <vector>

#include "engine/decode/block.hpp"
#include "readers/common/spool.hpp"
#include "readers/text/catalog.hpp"
#include "readers/text/outline.hpp"

namespace tracebraid::text {

/// Counts from the start of its chunk.
using LineOffset = std::uint32_t;

/// Each record is a time, its line's offset if the text has stacks, and then what `Encoder` stored.
inline std::size_t record_head_bytes(const Outline& outline) {
  return sizeof(Time) + (outline.has_stacks() ? sizeof(LineOffset) : 0);
}
/// Where an event's line starts in the file, for a text that has stacks.
std::uint64_t line_offset_of(const Event& event);

/// Decodes blocks whose `token` is an offset in a spool.
std::shared_ptr<const Decoder> spool_decoder(std::shared_ptr<const Spool> spool, const Catalog::Types& types,
                                             const Outline& outline);

}  // namespace tracebraid::text
