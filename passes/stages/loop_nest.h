// The loops that compute one stage over a region.
#pragma once

#include "core/compile/pass.h"
#include "passes/stages/schedule.h"

namespace pleat {

// A `Produce` whose region is still its own variables.
Produce produce_stage(Compilation& compilation, const Stage& stage);

// Raises `Error` if the schedule would change the order of an update in a way that could show.
void check_update_order(Compilation& compilation, const Stage& stage,
                        const ScheduledDefinition& update, Term nest);

// Whether no two iterations of the loop touch one element of the array. Proved by the oracle.
bool iterations_are_disjoint(Compilation& compilation, const Loop& loop, Term array);

}  // namespace pleat
