// `sum(r in 0..n, value)` and its kind. A short one is written out; any other becomes a stage.
#pragma once

#include "core/elaborate/stage_names.h"

namespace pleat {

struct InlineReduction {
    Op op;
    Values outer;     // The coordinates and counters that are in scope around it.
    Values counters;  // Outermost first.
    Region ranges;
    Term value;
    Values guards;  // The conditions of the `if`s around it.
};

// The reduction's value. If it needs a stage, that is added under the name or one like it.
Term reduced(StageProgram& program, NodeId node, std::string_view name,
             const InlineReduction& reduction);

// Makes those stages `compute_inline`, unless the schedule says something else of them.
void schedule_reductions(StageProgram& program);

}  // namespace pleat
