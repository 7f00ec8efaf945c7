// The values that a float may have.
#pragma once

#include <limits>

#include "core/reason/interval.h"
#include "core/term/term.h"

namespace pleat {

// Both ends belong to it, and the two zeros count as one.
struct FloatRange {
    double low = -std::numeric_limits<double>::infinity();
    double high = std::numeric_limits<double>::infinity();
    bool may_be_nan = true;

    static FloatRange of(Scalar value);
    // After a cast to a float type.
    static FloatRange of(Interval range, Elem to);
    FloatRange in(Elem to) const;
    // After a cast to an integer type, which truncates and saturates, and gives 0 for NaN.
    Interval truncated(Elem to) const;
};

FloatRange hull(FloatRange a, FloatRange b);
FloatRange meet(FloatRange a, FloatRange b);

// An operator of one or two operands. Of one that it cannot follow, nothing is known.
FloatRange apply(Op op, Elem elem, FloatRange a, FloatRange b = {});

// The range of a float, from those of its float operands.
FloatRange range_from_operands(Term term, const std::function<FloatRange(Term)>& range_of);

// The value of a comparison, if the ranges settle it.
std::optional<bool> compare(Op comparison, FloatRange a, FloatRange b);

}  // namespace pleat
