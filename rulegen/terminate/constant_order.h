// Orients rules that keep a term's shape and change only its constants. With the shape fixed a
// term has finitely many operators, and they are ordered inner first. So such a rule may do what it
// likes to outer constants, if Z3 shows that it shrinks those of the innermost operator it changes.
#pragma once

#include "rulegen/terminate/weight_order.h"

namespace pleat {

bool keeps_shape(const Rewrite& rewrite, Collect collect);

// All must keep their shape. Gives those that were not shown to shrink constants.
std::vector<Rewrite> remove_shrinking(const std::vector<Rewrite>& rewrites, Collect collect,
                                      const ProofCache& cache);

}  // namespace pleat
