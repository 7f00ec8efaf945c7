// From one proved rewrite to a rule. Each step keeps only what Z3 proves.
#pragma once

#include "tools/suggest/conjecture.h"

namespace pleat {

// Drops the facts that it does not need, and turns the subterms whose make does not matter into
// variables.
Conjecture with_variables(Conjecture proved, Solver& solver);

// A variable may match 0, so to drop a copy of one is no sure progress. This makes each such `x`
// an `x * c0`, which matches one summand.
Conjecture with_single_summands(const Conjecture& proved);

// Turns its literals into `c0`, `c1` and so on, under the weakest guard that is found. Best first.
std::vector<Conjecture> with_constants(const Conjecture& proved, Solver& solver);

}  // namespace pleat
