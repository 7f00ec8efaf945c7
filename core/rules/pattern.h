// The canonical form of a side of a rule. It is that of terms, except that `c0` and whatever is
// computed from constants count as constants.
#pragma once

#include "core/term/canonical.h"

namespace pleat {

bool is_constant_pattern(Term term);

// A constant in a vector rule is written as a cast that only adds lanes. This takes that off.
Term without_lanes(Term constant);

Term canonical_pattern(Term term, Collect collect);

// Whether a canonical pattern is matched as a linear form.
bool is_sum_pattern(Term pattern, Collect collect);

// An operand of such a sum. A constant has no atom, and a bare atom no coefficient.
struct PatternSummand {
    Term atom;
    Term coefficient;

    // The coefficient, or 1.
    Term factor() const;
};
std::vector<PatternSummand> pattern_summands(Term sum);

}  // namespace pleat
