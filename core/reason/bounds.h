// Symbolic bounds of an `index` term while a variable, or the contents of memory, range freely.
#pragma once

#include <optional>

#include "core/reason/oracle.h"

namespace pleat {

// A pipeline stops at an `index` that does not fit 64 bits, so there a cast of one to 64 bits may
// be bounded as if it never wrapped. Elsewhere it may not.
enum class Ends : bool { Checked, Unchecked };

// Both ends are included. A null end is no bound. The terms are not simplified.
struct Bounds {
    Term low;
    Term high;

    static Bounds of(Range range) { return {range.begin, range.end - 1}; }
    bool is_bounded() const { return low && high; }
    Range range() const { return {low, high + 1}; }
    bool operator==(const Bounds&) const = default;
};

Bounds hull(Bounds a, Bounds b);
Bounds meet(Bounds a, Bounds b);

// Terms that read no memory.
Bounds bounds_of(Term term, Oracle& oracle);

// Holds the range, whatever is in the memory that its ends read.
Bounds covering(Range range, Oracle& oracle);

// Terms that read no memory and do not use the variable. For an empty range they mean nothing.
Bounds bounds_over(Term term, Term variable, Bounds range, Oracle& oracle,
                   Ends ends = Ends::Checked);

// The constant summand of a canonical `index` term.
inline int64_t constant_in(Term sum) {
    const Term last = sum.is(Op::Add) ? sum.last() : sum;
    return last.is(Op::Const) ? last.payload() : 0;
}

// A canonical `index` term as `variable * coefficient + rest`, where `rest` is free of the
// variable.
struct Linear {
    int64_t coefficient;
    Term rest;
};
std::optional<Linear> linear_in(Term term, Term variable);

// The values of the variable for which a canonical `<` or `<=` holds, if it is linear in it.
std::optional<Bounds> solutions(Term comparison, Term variable);

}  // namespace pleat
