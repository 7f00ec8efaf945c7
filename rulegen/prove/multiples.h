// Tiles of an unknown size make a query about loops nonlinear, though all that matters of their
// bounds is the order in which they come.
#pragma once

#include <optional>

#include "core/logic/solver.h"

namespace pleat {

// A linear query that implies this one: the multiples of each unknown factor are only known to
// start at 0, and to lie that far apart. Empty if there are none, or too many.
std::optional<Query> with_multiples_in_order(Query query);

}  // namespace pleat
