// Where the machine masks accesses for free, the short last group of a vectorised loop is one
// vector with some lanes off, and not a scalar loop. Those lanes compute from zeros, which is
// harmless in all that is not checked.
#include <algorithm>

#include "core/reason/bounds.h"
#include "passes/flat/steady_state.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// A scalar loop of fewer iterations is as fast.
constexpr int64_t fewest_lanes = 8;

bool is_dense_or_uniform(Term access, Term counter) {
    const std::optional<Linear> line = linear_in(operand_of_sort(access, Sort::Index), counter);
    return (line && line->coefficient == 1) || (access.is(Op::Load) && !uses(access, counter));
}

bool suits_masks(Term node, Term counter) {
    switch (node.op()) {
    case Op::Block: return true;
    case Op::For:
        return Loop::of(node).is_serial() && !uses(Loop::of(node).range.extent(), counter);
    case Op::Load: return is_dense_or_uniform(node, counter);
    case Op::Store:
        return is_dense_or_uniform(node, counter) && array_of(node).elem() != Elem::Index;
    // The C library is called for each lane, whether it is on or not.
    default: return !is_statement(node) && !is_transcendental(node.op());
    }
}

// What all lanes read alike needs no mask, since one of them is on.
Term masked(const Loop& loop, int64_t lanes) {
    const Term is_on = loop.variable < loop.range.end;
    const Term body = transform(loop.body, nullptr, [&](Term node) {
        const bool is_access = node.is(Op::Load) || node.is(Op::Store);
        return is_access && uses(node, loop.variable)
                   ? with_operand(node, node.arity() - 1, both(node.last(), is_on))
                   : node;
    });
    const Range whole{loop.range.begin, loop.range.begin + lanes};
    return if_then(loop.range.begin < loop.range.end,
                   Loop{loop.variable, whole, loop.attributes, body}.term());
}

Term with_masked_tail(Compilation& compilation, const Loop& loop) {
    const int64_t lanes = copies_of(loop);
    const Term extent = loop.range.extent();
    if (lanes < fewest_lanes || constant_extent(loop.range) || extent.reads_memory() ||
        !std::ranges::all_of(post_order(loop.body),
                             [&](Term each) { return suits_masks(each, loop.variable); }) ||
        compilation.known(lanes <= extent) || !compilation.known(extent <= lanes))
        return loop.term();
    if (compilation.known(extent < lanes)) return masked(loop, lanes);
    Loop full = loop;
    full.range.end = loop.range.begin + lanes;
    return if_then(eq(loop.range.end, full.range.end), full.term(), masked(loop, lanes));
}

}  // namespace

void mask_tails(Compilation& compilation, Registers registers) {
    if (!registers.has_masks) return;
    const std::function<Term(Term)> visit = [&](Term statement) {
        const Loop loop = Loop::of(statement);
        return loop.has(Attribute::Vectorized)
                   ? with_masked_tail(compilation, loop)
                   : compilation.rewrite_inside(statement, Op::For, visit);
    };
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::For, visit);
}

}  // namespace pleat
