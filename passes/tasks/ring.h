#pragma once

#include "passes/analysis/nest.h"

namespace pleat {

// The loop at which the path starts, inside storage that replaces the `Realize` at which it ends.
// That storage has a further, first dimension, which numbers the iterations and is folded by
// `slots`. Works under the facts at the loop. Raises `Error` if the size of a slot has no bound.
Term with_ring(Compilation& compilation, std::span<const Turn> path, Term slots);

}  // namespace pleat
