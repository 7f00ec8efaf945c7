// Rules with vector loads and stores, restated with scalar ones.
#pragma once

#include "core/rules/rule.h"

namespace pleat {

// Whether each ramp and broadcast in the term has this many lanes.
Term has_lanes(Term term, Term lanes);

// An expression becomes any one of its lanes, and a store a loop over them all, for any number of
// lanes. A store whose operands hold a vector load is left as it is.
RuleInstance in_single_lanes(RuleInstance instance);

// Whether the term is a call of an unknown function that the prover made, and no read of memory.
bool is_unknown_call(Term term);

}  // namespace pleat
