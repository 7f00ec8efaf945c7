// `element` takes rules that are proved at two ranks to any rank and dimension. What it gives is
// put to the prover as a rule.
#include <doctest/doctest.h>

#include "core/syntax/print.h"
#include "passes/arrays/elements.h"
#include "rulegen/prove/array_obligation.h"

namespace pleat::test {
namespace {

Term selected(Term array, Terms coordinates) {
    for (const Term each : coordinates) array = At{array, array.context().index(0), each}.term();
    return array;
}

// Whether the view's element exists, and is the one that `element` gives for the other view.
Answer agrees(Term view, Term other) {
    Context& context = view.context();
    Values place;
    while (place.size() < rank_of(view))
        place.push_back(context.variable("i" + std::to_string(place.size())));
    Term found = element(other, place);
    if (const auto access = Read::match(found))
        found = selected(access->array, access->coordinates);
    const RuleInstance rule{view.elem(), selected(view, place), found, context.truth(true), {}};
    return Solver().decide(array_obligation(rule), Effort::Proving);
}

}  // namespace

TEST_CASE("an element of each view is proved, up to four dimensions") {
    Context context;
    const Term a = context.variable("a");
    const Term b = context.variable("b");
    Values views{Iota{a}.term(), Replicate{a, b}.term()};
    for (size_t rank = 1; rank <= 4; rank++) {
        const Term xs = context.variable("xs", Type(Elem::I32).array(rank));
        views.push_back(Replicate{a, xs}.term());
        if (rank > 1) views.push_back(Transpose{xs}.term());
        for (size_t d = 0; d < rank; d++) {
            views.push_back(slice(xs, {a, b}, d));
            if (rank > 1) views.push_back(At{xs, context.index(static_cast<int64_t>(d)), a}.term());
        }
    }
    for (const Term view : views) {
        INFO(array_text(view));
        CHECK(agrees(view, view).verdict == Verdict::Yes);
    }
}

TEST_CASE("an element of another view is refuted") {
    Context context;
    const Term xs = context.variable("xs", Type(Elem::I32).array(3));
    const Range range{context.variable("a"), context.variable("b")};
    // An array is an unknown function to Z3, so its model is not one that the evaluator can
    // confirm.
    CHECK(agrees(slice(xs, range, 2), slice(xs, range, 1)).has_abstract_model);
}

}  // namespace pleat::test
