// The pass that brings array code into combined form, and ways to walk that form.
#include <algorithm>

#include "core/compile/simplify.h"
#include "passes/arrays/normalise.h"
#include "passes/passes.h"

namespace pleat {

bool has_array_code(const Pipeline& pipeline) {
    return std::ranges::any_of(top_level(pipeline).items, [](Term item) {
        return !item.is(Op::Define) && item.reads_memory();
    });
}

Term map_bodies(Compilation& compilation, Term term,
                const std::function<Body(const Body&)>& change) {
    if (!is_array_op(term.op()) || is_view(term.op())) return term;
    Values operands = values_of(term.operands());
    for (size_t i = 0; i < operands.size(); i++) {
        const FactScope scope(compilation.facts());
        const auto changed = [&](Term body) { return change(Body::of(body)).term(term.context()); };
        if (term.is(Op::Branch) && i > 0) {
            compilation.facts().assume(i == 1 ? term[0] : negation(term[0]));
            operands[i] = changed(term[i]);
        } else if (term[i].is(Op::Lambda)) {
            const Term index = term[i][0][0];
            if (term.is(Op::Sweep)) compilation.facts().assume(is_below(index, term[1]));
            if (term.is(Op::Repeat))
                compilation.facts().assume(Range{term[2], term[3]}.holds(index));
            operands[i] = with_operand(term[i], 1, changed(term[i][1]));
        } else {
            operands[i] = map_bodies(compilation, term[i], change);
        }
    }
    return with_operands(term, operands);
}

void combine(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    if (!has_array_code(pipeline)) return;
    Rewriter rewriter(compilation.context(), array_rules(), compilation.oracle);
    // One at a time, since in a block every check that is not yet simplified would become a fact.
    std::vector<Term> items = top_level(pipeline).items;
    for (Term& item : items) item = rewriter(item);
    pipeline.body = block(compilation.context(), items);
    normalise(compilation);
}

}  // namespace pleat
