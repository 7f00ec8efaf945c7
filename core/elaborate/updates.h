// An update: loops, tests and lets around one assignment to a stage.
#pragma once

#include "core/elaborate/stage_expressions.h"

namespace pleat {

// The left of an assignment: `f`, `f[y, x]` or `g[j][y, x]`.
struct LeftSide {
    NodeId name;
    std::vector<NodeId> coordinates;

    static LeftSide of(const Tree& tree, NodeId node);
};

// Adds it to the program.
void read_update(StageNames& scope, StageExpressions& expressions, NodeId node);

// Binds the name, or each of the names, of a `let`, and gives its value.
Term read_let(StageNames& scope, NodeId node);

}  // namespace pleat
