#pragma once

#include "core/ir/pipeline.h"

namespace pleat {

// Raises `Error` unless the pipeline is well formed for its level: every variable is bound and
// none is shadowed, types agree, and each node belongs to the level.
void verify(const Pipeline& pipeline);

}  // namespace pleat
