// The canonical form that matching, dead-rule detection and termination all rest on; see
// docs/rules.md. It is what is built in: constant folding, operand order and collection.
#pragma once

#include <vector>

#include "core/term/linear.h"

namespace pleat {

// The order of operands: variables by name, then other terms by structure, then constants.
bool precedes(Term a, Term b);

// The operands of `term` as a list of `op`: itself, if it has another operator. Zero is the empty
// sum. The result may point at the argument.
inline Terms list_operands(Op op, const Term& term) {
    if (term.is(op)) return term.operands();
    return {&term, op == Op::Add && term.is_constant(0) ? 0U : 1U};
}

// A node without its operands.
struct Head {
    Op op;
    Type type;
    int64_t payload = 0;

    static Head of(Term term) { return {term.op(), term.type(), term.payload()}; }
};

enum class Collect : bool {
    No,  // Only folds constants and orders operands. Every list becomes a chain of pairs.
    Yes,
};

// Each function takes canonical operands and gives a canonical term, or null if the coefficient of
// an `index` would overflow.
class Canonicaliser {
public:
    explicit Canonicaliser(Context& context, Collect collect = Collect::Yes)
        : context_(context), collect_(collect) {}

    Term build(Head head, Terms operands);

    // The linear form of the sum of `atom * coefficient`, where an atom may be any term.
    Term sum(Type type, std::span<const Summand> parts);

private:
    Term linear(Head head, Terms operands);
    Term product(Type type, Term a, Term b);
    Term list(Op op, Type type, Terms parts);
    Term block(Terms parts);
    Term folded(Head head, Terms operands);
    Term ordered(Head head, Terms operands);

    Context& context_;
    Collect collect_;
    std::vector<Summand> parts_;
    std::vector<Summand> summands_;
    std::vector<Term> operands_;
};

}  // namespace pleat
