#pragma once

#include "core/ir/pipeline.h"

namespace pleat {

// A chain of stencils that are all inlined grows with the square of its length, or worse.
inline constexpr size_t most_inlined_terms = 1'000'000;
// Raises `Error` if the context has grown by more than that.
void require_room_to_inline(const Pipeline& pipeline, Term stage, size_t terms_before);

// The stages that are not to be inlined.
TermSet stages_with_storage(const Pipeline& pipeline);

}  // namespace pleat
