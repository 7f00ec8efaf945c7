#pragma once

#include "core/reason/facts.h"

namespace pleat {

// How a term moves as a variable grows. A rising term never falls, but may stand still.
enum class Direction : uint8_t { Constant, Rising, Falling, Unknown };

// From the operators alone, and the signs that the facts give to factors and divisors.
Direction direction_by_structure(Term term, Term variable, Facts& facts);

}  // namespace pleat
