// Two stretches of compiling hold back some rewrites of `index` terms, however sound. Each filter
// judges one firing, so it serves a user's rules as it does the shipped ones.
#pragma once

#include "core/term/term.h"

namespace pleat {

// Until `check_overflow` has run, it must see no larger arithmetic than the program's own. So each
// term of a new sum must have been a term of an old one, with a coefficient at least as large.
bool keeps_magnitudes(Term before, Term after);

// After `widen_indices`, nothing may compute with an `index` that it has not seen.
bool keeps_marks(Term before, Term after);

}  // namespace pleat
