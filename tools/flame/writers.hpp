#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <tracebraid/profile.hpp>

/// The forms of a flame graph. Each takes one profile, or an earlier and a later one of the same event.
namespace tracebraid::tools {

/// Sorted lines of `comm;outer;inner WEIGHT`, with a weight for each profile.
void write_folded(std::ostream& out, std::span<const Profile> profiles);

/// A gzipped `profile.proto`. An earlier profile's samples are negative and marked as the base, as pprof's own
/// `-diff_base` has them.
void write_pprof(std::ostream& out, std::span<const Profile> profiles, std::span<const std::string> notes);

/// One HTML file that needs no other.
void write_flame_page(std::ostream& out, std::span<const Profile> profiles, std::string_view title,
                      std::span<const std::string> notes);

}  // namespace tracebraid::tools
