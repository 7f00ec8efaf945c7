// A `def` over scalars as one expression, which a stage can hold.
#pragma once

#include "core/ir/arrays.h"
#include "core/support/diagnostic.h"

namespace pleat {

// The results of the function at these arguments. A branch becomes a `select`, and a loop of
// constant range is written out. Raises `Error`, at the call, if the function does anything else.
Values scalar_results(Term lambda, Terms arguments, const Location& call);

}  // namespace pleat
