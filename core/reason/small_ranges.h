// Linear inequalities lose much of a remainder. Where the variables have few values, as the lanes
// of a vector or the counters of unrolled loops do, a claim is tried at them all.
#pragma once

#include "core/reason/facts.h"

namespace pleat {

// False also if the terms are large, or their variables have too many values.
bool holds_at_every_point(Op comparison, Term a, Term b, Facts& facts);

}  // namespace pleat
