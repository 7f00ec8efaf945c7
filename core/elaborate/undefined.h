// What `undef` in a stored value comes to. The IR has it only as a whole part of an assignment.
#pragma once

#include "core/ir/statement.h"

namespace pleat {

// An assignment that leaves alone each part for which a `select` gives `undef`. If the parts agree
// on when that is, it is an `if` around the assignment.
Term conditional_store(Provide provide);

// For a first definition, which has nothing to leave alone.
Term with_zero_for_undef(Term value);

// A definition of a stage, as one of `to`, which differs in the types of parts that are `undef`.
Term retyped(Term definition, Term from, Term to);
// Whether the term reads one of those parts.
bool reads_retyped_part(Term term, Term from, Term to);

}  // namespace pleat
