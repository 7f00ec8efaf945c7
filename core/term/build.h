// Expressions in ordinary notation. These build exactly what is written; the simplifier does the
// rest. `==` compares handles, so equality as a term is `eq`.
#pragma once

#include "core/term/term.h"

namespace pleat {

// The type that the table's typing gives a node. Empty for the typings `Given` and `Layout`.
std::optional<Type> result_type(Op op, Terms operands, int64_t payload = 0);
// A node of any operator that has such a type, over one operand or more.
Term typed_node(Op op, Terms operands, int64_t payload);
inline Term make(Op op, Terms operands) {
    return typed_node(op, operands, 0);
}
inline Term make(Op op, std::initializer_list<Term> operands) {
    return make(op, Terms(operands.begin(), operands.size()));
}

// The same node over other operands.
Term with_operands(Term term, Terms operands);
Term with_operand(Term term, size_t position, Term operand);

// A whole number of the type and lanes of `model`.
Term like(Term model, int64_t value);

#define PLEAT_BINARY(function, op)            \
    inline Term function(Term a, Term b) {    \
        return make(Op::op, {a, b});          \
    }                                         \
    inline Term function(Term a, int64_t b) { \
        return make(Op::op, {a, like(a, b)}); \
    }                                         \
    inline Term function(int64_t a, Term b) { \
        return make(Op::op, {like(b, a), b}); \
    }
PLEAT_BINARY(operator+, Add)
PLEAT_BINARY(operator-, Sub)
PLEAT_BINARY(operator*, Mul)
PLEAT_BINARY(operator/, Div)
PLEAT_BINARY(operator%, Mod)
PLEAT_BINARY(operator<, Lt)
PLEAT_BINARY(operator<=, Le)
PLEAT_BINARY(eq, Eq)
PLEAT_BINARY(ne, Ne)
PLEAT_BINARY(min, Min)
PLEAT_BINARY(max, Max)
#undef PLEAT_BINARY

inline Term operator-(Term a) {
    return make(Op::Neg, {a});
}
inline Term negation(Term a) {
    return make(Op::Not, {a});
}
inline Term select(Term condition, Term a, Term b) {
    return make(Op::Select, {condition, a, b});
}

// These drop an operand that is a constant with no effect.
Term both(Term a, Term b);
Term either(Term a, Term b);
inline Term implies(Term a, Term b) {
    return either(negation(a), b);
}

inline Term is_below(Term index, Term size) {
    return both(0 <= index, index < size);
}

Term cast(Elem to, Term value);
Term ramp(Term base, Term stride, int lanes);
// With one lane, the value itself.
Term broadcast(Term value, int lanes);

Term tuple(Terms parts);
// Part 0 of a value that is no tuple is the value.
Term part(Term value, size_t number);

// The operands of a chain of `&&`.
std::vector<Term> conjuncts(Term condition);

}  // namespace pleat
