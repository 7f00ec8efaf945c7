// The operator of a `Total`, `Binned` or `Running`: what is plain to see about it, and one that
// counts.
#pragma once

#include "core/compile/pass.h"
#include "core/ir/arrays.h"

namespace pleat {

// Whether its first value may be combined in any number of times. That is the author's promise, but
// one that is plainly broken, as in `reduce(|a, b| a + b, 10, xs)`, is not relied on.
bool can_start_again(Compilation& compilation, Term fold);

// Whether the first value may also stand in for a missing one. `|a, b| b` has none that can.
bool can_pad(Compilation& compilation, Term fold);

bool is_commutative(Compilation& compilation, Term fold);

// The operands of a `Total` or `Running` that counts where the condition holds. The count is an
// i64, whose sums need no check.
Values counting(Term condition);
// The clamp changes nothing, but gives later loops their bounds.
inline Term as_count(Term total, Term width) {
    return max(min(total, width), 0);
}

}  // namespace pleat
