// Guesses at how the constants of a rule are related, from one set of values at which it holds.
#pragma once

#include "tools/suggest/points.h"

namespace pleat {

// Terms of at most `operators` operators, up to 2, over the constants, which have that value at
// the point. Simplest first, and no two that behave alike.
std::vector<Term> terms_with_value(Scalar value, Terms constants, const Point& point,
                                   int operators);

// Conditions on the constants that hold at the point, simplest first.
std::vector<Term> conditions_at(Terms constants, const Point& point);

}  // namespace pleat
