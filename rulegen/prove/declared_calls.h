// What the prover makes of calls that no definition replaces, and of where an operator is
// undefined.
#pragma once

#include "core/logic/solver.h"
#include "core/rules/rule.h"

namespace pleat {

// The result of each constructor becomes a variable, and its claim a guard.
RuleInstance with_constructors_assumed(RuleInstance instance);

// Each call of an operator with no definition becomes a variable, which keeps the operator's claim
// and is equal for equal operands (Ackermann's reduction).
Query with_opaque_calls_abstracted(Query query);

// Whether computing the term calls an operator where it is undefined, in one lane.
Term is_undefined(Term term, Term lane);

}  // namespace pleat
