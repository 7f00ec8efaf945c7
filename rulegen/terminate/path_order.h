// Orients rules by a recursive path order, whose precedence Z3 finds. It suits rules that push an
// operator inward, or take it apart by cases, however often they copy an operand.
//
// A term counts as a multiset of atoms. Sums, lists and blocks are just unions, a coefficient other
// than 1 is two copies, and every constant is one least atom. So matching modulo grouping changes
// nothing, and canonicalisation makes nothing greater.
#pragma once

#include "rulegen/terminate/weight_order.h"

namespace pleat {

// Finds an order in which no rewrite grows and some shrink. Gives the rest.
std::vector<Rewrite> remove_descending(const std::vector<Rewrite>& rewrites, Collect collect);

}  // namespace pleat
