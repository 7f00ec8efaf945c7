// Restates statement rules for the orders, which see only statements that hold statements.
#pragma once

#include "rulegen/terminate/weight_order.h"

namespace pleat {

// A run may end inside a let's body. So if any rule has one, a let counts in all of them as a
// statement beside its body.
std::vector<Rewrite> with_lets_in_line(std::vector<Rewrite> statements);

// For statement rules that no order of statements alone sets aside, and none makes greater: orders
// them by their reads, attributes and expressions, together with the rules about expressions. Gives
// those that are still left.
std::vector<Rewrite> remove_by_operands(const std::vector<Rewrite>& statements,
                                        std::vector<Rewrite> expressions, Collect collect,
                                        const ProofCache& cache);

}  // namespace pleat
