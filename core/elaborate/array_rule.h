// The sides of a rule about arrays, whose free names stand for values, arrays and functions.
#pragma once

#include "core/elaborate/elaborate.h"

namespace pleat {

bool is_about_arrays(Elaborator& names, NodeId side);

// An array variable has as few dimensions as its first use needs, or as these call for.
struct RankHints {
    size_t extra = 0;   // For each variable.
    size_t result = 0;  // Of the pattern.
};

// The pattern, replacement and guard.
std::array<Term, 3> read_array_rule(Elaborator& names, NodeId pattern, NodeId replacement,
                                    std::optional<NodeId> guard, RankHints ranks);

// Whether its only array operations are views that leave further dimensions as they are.
bool only_moves_rows(Term side);

}  // namespace pleat
