// From the text of a schedule to directives. What they mean is left to passes/stages.
#pragma once

#include "core/elaborate/stage_names.h"

namespace pleat {

// Adds the block's directives to the pipeline, and its mistakes to `errors`.
void read_schedule(StageNames& scope, NodeId block, ErrorList& errors);

}  // namespace pleat
