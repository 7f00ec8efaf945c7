#pragma once

#include "core/compile/pass.h"

namespace pleat {

// Gives each loop that is vectorised or unrolled whole a constant bound on its iterations. Raises
// `Error` if it has none.
Term with_lane_counts(Compilation& compilation, Term body);

// Raises those bounds where a region has since come to start elsewhere, and so spans more.
Term with_lanes_recounted(Compilation& compilation, Term body);

}  // namespace pleat
