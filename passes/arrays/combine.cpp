// The pass that brings array code into combined form, and ways to walk that form.
#include <algorithm>

#include "core/compile/pass_rewriter.h"
#include "core/compile/simplify.h"
#include "core/reason/walk.h"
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
    const auto changed = [&](Term body) { return change(Body::of(body)).term(term.context()); };
    const auto may_hold_body = [&](size_t position) {
        return !term.is(Op::Branch) || position != position_of(Op::Branch, "condition");
    };
    return map_operands(compilation.facts(), term, may_hold_body, [&](Term operand) {
        if (operand.is(Op::Lambda)) return with_body(operand, changed(body_of(operand)));
        return term.is(Op::Branch) ? changed(operand) : map_bodies(compilation, operand, change);
    });
}

void combine(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    if (!has_array_code(pipeline)) return;
    PassRewriter rewriter(compilation, array_rules());
    // One at a time, since in a block every check that is not yet simplified would become a fact.
    std::vector<Term> items = top_level(pipeline).items;
    for (Term& item : items) item = rewriter(item);
    pipeline.body = block(compilation.context(), items);
    normalise(compilation);
}

}  // namespace pleat
