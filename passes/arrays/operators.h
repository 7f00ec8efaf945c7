// What is plain to see about the operator of a `Total`, `Binned` or `Running`.
#pragma once

#include "core/ir/arrays.h"
#include "core/pass.h"

namespace pleat {

// Whether its first value may be combined in any number of times. That is the author's promise, but
// one that is plainly broken, as in `reduce(|a, b| a + b, 10, xs)`, is not relied on.
bool can_start_again(Compilation& compilation, Term fold);

// Whether the first value may also stand in for a missing one. `|a, b| b` has none that can.
bool can_pad(Compilation& compilation, Term fold);

bool is_commutative(Compilation& compilation, Term fold);

}  // namespace pleat
