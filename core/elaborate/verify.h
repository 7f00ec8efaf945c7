#pragma once

#include "core/ir/pipeline.h"

namespace pleat {

// Raises `Error` unless the pipeline is well formed for its level: every variable is bound and
// none is shadowed, types agree, and each node belongs to the level.
void verify(const Pipeline& pipeline);
// Only the types of one node and its operands.
void verify_node(Term node, const Location& where = {});

}  // namespace pleat
