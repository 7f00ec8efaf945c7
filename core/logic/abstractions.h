// Two weaker forms of a bit-vector formula, each of which avoids a circuit that is hard to blast.
// If one has no solution then nor has the formula; a solution of one means nothing.
#pragma once

#include <z3++.h>

namespace pleat {

// An equation between shifted and masked words becomes one about a single bit, whose position is
// an unknown. What is left is arithmetic on positions, however wide the words are.
z3::expr at_one_bit(const z3::expr& formula);

// Each includes those before it.
enum class Laws : uint8_t {
    Congruence,    // Equal operands give equal results.
    Cancelling,    // An odd factor cancels, a remainder is less than its divisor, and so on.
    Distributing,  // Products of sums are multiplied out.
};

// Sums and products are put in a normal form. Then each product and quotient becomes an unknown, of
// which only some laws are kept.
z3::expr without_products(const z3::expr& formula, Laws laws);

inline Z3_decl_kind kind_of(const z3::expr& e) {
    return e.decl().decl_kind();
}

// The same operator over changed operands.
template <typename Change>
z3::expr with_each_operand(const z3::expr& e, Change change) {
    if (e.num_args() == 0) return e;
    z3::expr_vector operands(e.ctx());
    for (unsigned i = 0; i < e.num_args(); i++) operands.push_back(change(e.arg(i)));
    return e.decl()(operands);
}

}  // namespace pleat
