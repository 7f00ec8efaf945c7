#pragma once

#include "core/compile/pass.h"

namespace pleat {

// Gives each loop that is vectorised or unrolled whole a constant bound on its iterations. Raises
// `Error` if it has none, and warns of a loop that is shorter than its directive says.
Term with_lane_counts(Compilation& compilation, Term body);

}  // namespace pleat
