// The pass that brings array code into combined form, and ways to walk that form.
#include <algorithm>

#include "core/compile/pass_rewriter.h"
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
    const auto changed = [&](Term body, Term holds) {
        const FactScope scope(compilation.facts());
        if (holds) compilation.facts().assume(holds);
        return change(Body::of(body)).term(term.context());
    };
    if (const auto branch = Branch::match(term))
        return with_operands(term,
                             std::array{branch->condition, changed(branch->then, branch->condition),
                                        changed(branch->otherwise, negation(branch->condition))});
    Values operands = values_of(term.operands());
    for (Term& each : operands) {
        if (!each.is(Op::Lambda)) {
            each = map_bodies(compilation, each, change);
            continue;
        }
        const std::optional<Range> range = counted_range(term);
        each = with_body(
            each, changed(body_of(each), range ? range->holds(first_parameter(term)) : Term()));
    }
    return with_operands(term, operands);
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
