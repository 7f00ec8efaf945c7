// `compute_inline`: each element is computed where it is read, in an accumulator of its own.
#pragma once

#include "passes/stages/schedule.h"

namespace pleat {

// The statement with no read of the stage left.
Term with_stage_inline(Compilation& compilation, const Stage& stage, Term statement);

}  // namespace pleat
