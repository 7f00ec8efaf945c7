// The linear form of an integer term: atoms with coefficients, and a constant. All that takes a sum
// apart does so through this file, and `Canonicaliser::sum` puts one together.
#pragma once

#include "core/term/term.h"

namespace pleat {

// A coefficient is signed even for an unsigned type, so that `x - y` has a coefficient of -1.
inline int64_t coefficient_of(Scalar value) {
    if (!unsigned_ints.has(value.elem)) return value.bits;
    const int spare = 64 - bit_width(value.elem);
    return static_cast<int64_t>(static_cast<uint64_t>(value.bits) << spare) >> spare;
}

// A null atom stands for 1, which makes the summand a constant.
struct Summand {
    Term atom;
    int64_t coefficient = 1;
};

inline bool is_scaled(Term term) {
    return term.is(Op::Mul) && term.right().is(Op::Const) && integers.has(term.elem());
}

// An operand of a canonical sum, taken apart.
inline Summand summand_of(Term term) {
    if (term.is(Op::Const)) return {Term(), coefficient_of(term.value())};
    if (is_scaled(term)) return {term.left(), coefficient_of(term.right().value())};
    return {term, 1};
}

// Multiplies coefficients in the arithmetic of `elem`. False if an `index` overflows.
inline bool scale(int64_t& coefficient, int64_t factor, Elem elem) {
    const bool overflows = __builtin_mul_overflow(coefficient, factor, &coefficient);
    if (elem == Elem::Index) return !overflows;
    coefficient = coefficient_of(Scalar::wrapped(elem, coefficient));
    return true;
}

// Whether the term is a sum of multiples of its operands.
inline bool is_linear(Term term) {
    return integers.has(term.elem()) &&
           (term.is(Op::Add) || term.is(Op::Sub) || term.is(Op::Neg) || is_scaled(term));
}

// Calls `visit(operand, coefficient)` for each of those, from the left. A list, such as a
// `min`, has its operands once each.
template <typename Visit>
void for_each_summand(Op op, Terms operands, Visit visit) {
    if (op == Op::Mul) return visit(operands.front(), coefficient_of(operands.back().value()));
    const bool is_negating = op == Op::Sub || op == Op::Neg;
    for (const Term& each : operands)
        visit(each, is_negating && &each == &operands.back() ? -1 : 1);
}
template <typename Visit>
void for_each_summand(Term linear, Visit visit) {
    for_each_summand(linear.op(), linear.operands(), visit);
}

}  // namespace pleat
