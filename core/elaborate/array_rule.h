// The sides of a rule about arrays, whose free names stand for values, arrays and functions.
#pragma once

#include "core/elaborate/elaborate.h"

namespace pleat {

bool is_about_arrays(Elaborator& names, NodeId side);

// The pattern, replacement and guard. An array variable has as few dimensions as its first use
// needs, and `extra_rank` more.
std::array<Term, 3> read_array_rule(Elaborator& names, NodeId pattern, NodeId replacement,
                                    std::optional<NodeId> guard, size_t extra_rank);

}  // namespace pleat
