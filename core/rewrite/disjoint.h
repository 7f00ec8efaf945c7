// What answers the guard `disjoint`.
#pragma once

#include "core/reason/facts.h"

namespace pleat {

// Whether the two statements or expressions, both within `around`, certainly touch no element in
// common, and do nothing but compute and touch elements: so that their order cannot matter. That
// holds whatever values each has for the names that `around` binds.
bool are_disjoint(Term first, Term second, Term around, Facts& facts);

}  // namespace pleat
