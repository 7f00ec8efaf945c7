// The prover's search: short tries by each route, and where all fail, the same in each case of a
// split.
#pragma once

#include <z3++.h>

#include "core/logic/solver.h"

namespace pleat {

// `effort` bounds the whole search, in the units of Z3's `rlimit`.
Answer decide_by_cases(z3::context& z3, const Query& query, unsigned effort);

}  // namespace pleat
