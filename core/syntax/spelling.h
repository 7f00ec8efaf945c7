// The canonical form of a sum is made for matching, and is not always its shortest text.
#pragma once

#include "core/term/term.h"

namespace pleat {

// A term of the same value with no more operators, which differs only in where the signs, factors
// and offsets of `index` sums stand: `(x - y) * 2` for `x * 2 - y * 2`, `x / -2` for `-(x / 2)`,
// `max(y, x + 1)` for `max(x, y - 1) + 1`, and `x <= y` for `x - y < 1`.
Term shortest_spelling(Term term);

// How many operators that spelling has as a tree. The sign of a literal is none.
int operator_count(Term term);

}  // namespace pleat
