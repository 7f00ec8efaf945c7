// Finds a smaller term of the same value: enumerate, sift by sample points, prove.
#pragma once

#include "core/logic/solver.h"

namespace pleat {

// The result is as `simplify` leaves it, and Z3 has proved it equal to the term where the fact
// holds. Null if a bounded search finds none. The term's operators are all lanewise.
Term find_smaller(Term term, Term fact, const std::function<Term(Term)>& simplify, Solver& solver);

}  // namespace pleat
