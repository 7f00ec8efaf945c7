// Parts a reduction into one for each value of a loop, and a second that combines their results.
#pragma once

#include "passes/stages/schedule.h"

namespace pleat {

// The stage of partial results, which has the loop as one more dimension. `update` is left with
// that loop alone. Raises `Error` if the result could change.
Stage factored(Compilation& compilation, const Stage& stage, ScheduledDefinition& update,
               const Directive& directive);

}  // namespace pleat
