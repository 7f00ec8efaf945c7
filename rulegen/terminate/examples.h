// Terms on which a rule should fire.
#pragma once

#include "core/rules/rule.h"
#include "core/term/traverse.h"

namespace pleat {

// Values for a pattern's constants that pass its guard, as far as that is about constants alone.
// Ordinary values, at which few other rules apply, come first.
std::vector<TermMap<Term>> example_constants(const RuleInstance& instance, size_t most);

// The example with each variable that the guard leaves free made into something that fewer rules
// can see through: a read of memory, or a statement that uses all that is bound around it.
Term with_opaque_parts(Term example, Term guard);

}  // namespace pleat
