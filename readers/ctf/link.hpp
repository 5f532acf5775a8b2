#pragma once

#include "readers/ctf/metadata.hpp"

namespace tracebraid::ctf {

/// Turns references into slots. Throws `Error` for one that leads nowhere, or to the wrong kind of field.
void link(Metadata& metadata);

/// TSDL: each option of a variant is selected by the tag's label of the same name.
void select_by_labels(FieldType& variant, const FieldType& tag);

}  // namespace tracebraid::ctf
