#pragma once

#include "core/reason/facts.h"

namespace pleat {

// Whether the claim and all the facts hold with large sizes, in the last iteration of each loop.
// False says nothing. This spares starting the solver only to have the opposite refuted.
bool holds_somewhere(const Facts& facts, Term claim);

}  // namespace pleat
