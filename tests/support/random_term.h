#pragma once

#include "core/logic/solver.h"
#include "tests/support/random.h"

namespace pleat::test {

// Terms over three variables of each type. Subterms recur, so that rules find things to match.
class TermGenerator {
public:
    TermGenerator(Context& context, Random& random) : context_(context), random_(random) {}

    Term term(Type type, int depth);
    // Values for all the variables, near zero or at the edges of their types.
    Assignment point();

    ElemSet elems = scalars;  // What casts and comparisons may bring in.

private:
    Term fresh(Type type, int depth);
    Term constant(Type type);
    Scalar value(Elem elem);

    Context& context_;
    Random& random_;
    std::vector<Term> made_;
};

}  // namespace pleat::test
