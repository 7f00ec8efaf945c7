#pragma once

#include "core/compile/pass.h"
#include "passes/stages/schedule.h"

namespace pleat {

// Starts each iteration of the requested loop by prefetching what a later iteration will read.
Term with_prefetch(Compilation& compilation, Term body, const Stage& stage,
                   const PrefetchRequest& request);

}  // namespace pleat
