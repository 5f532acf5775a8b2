#pragma once

#include <memory>
#include <tracebraid/stack_source.hpp>

#include "readers/text/threads.hpp"

namespace tracebraid::text {

/// Reads an event's frames from the text when they are asked for, so that other work does not pay for them. The
/// records must have their lines' offsets: see `Outline::has_stacks`.
std::shared_ptr<const StackSource> text_stacks(const std::filesystem::path& path, const Outline& outline,
                                               IdCorrection correction);

}  // namespace tracebraid::text
