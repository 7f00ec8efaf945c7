// Finds the guard that tells good values of a rule's constants from bad ones.
#pragma once

#include "tools/suggest/points.h"

namespace pleat {

// The conditions that hold for the most good examples and no bad one, by a beam search.
std::optional<std::vector<Term>> separate(const std::vector<Term>& conditions, Terms constants,
                                          const std::vector<std::pair<Point, bool>>& examples);

}  // namespace pleat
