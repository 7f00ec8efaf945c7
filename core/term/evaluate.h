#pragma once

#include <optional>

#include "core/term/traverse.h"

namespace pleat {

// One lane of a term that reads no memory. A vector variable has the given value in that lane.
// Empty if an `index` overflows or a variable has no value.
std::optional<Scalar> evaluate(Term term, const TermMap<Scalar>& variables, int lane = 0);

// The scalar term for lane `lane`, an `index`, of a vector term. Vector variables become scalars.
Term lane_of(Term term, Term lane);

}  // namespace pleat
