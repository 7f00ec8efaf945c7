// What the prover needs for rules about vectors, which hold for any number of lanes.
#pragma once

#include "core/rules/rule.h"

namespace pleat {

// Whether each ramp and broadcast in the term has this many lanes.
Term has_lanes(Term term, Term lanes);

// The number of lanes of every vector in a rule about statements.
Term lane_count(Context& context);
// One lane of the vector that the number stands for.
Term lane_of_number(Term number, Term lane, Elem elem);

// The guard says what `lane_count` is. With other lanes than the pattern's, the replacement is a
// statement of which nothing is known.
RuleInstance with_lanes_counted(RuleInstance instance);

bool is_vector_store(Term term);
// A vector store as a loop over its lanes. One whose operands hold a vector load is left as it is.
Term with_stores_as_loops(Term statement);

// Whether the term is a call of an unknown function that the prover made, and no read of memory.
bool is_unknown_call(Term term);

}  // namespace pleat
