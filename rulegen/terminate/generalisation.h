#pragma once

#include "core/term/traverse.h"

namespace pleat {

// Matches one canonical pattern against another, operand for operand. That is less than the real
// matcher can do, so whatever it matches, that would.
struct Generalisation {
    TermMap<Term> values;

    bool match(Term general, Term special);
};

}  // namespace pleat
