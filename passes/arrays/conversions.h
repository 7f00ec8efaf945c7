// Rewrites of one array operation, which `normalise` applies.
#pragma once

#include "core/ir/arrays.h"
#include "core/ir/pipeline.h"

namespace pleat {

// A map, filter, reduce, scan, scatter or histogram of arrays that are variables.
Term as_sweep(Term operation);

// A branch's results as selects, which vectors can make, if what only one arm computes is little
// and cannot fail.
std::optional<Values> as_selects(Term condition, const Body& then, const Body& otherwise);

// What a use of a user's operator computes. An error in the user's code is placed at the use.
Term expansion_of(const Pipeline& pipeline, Term use);

}  // namespace pleat
