#include "passes/flat/maskable.h"

#include <algorithm>

#include "core/reason/bounds.h"
#include "passes/flat/approximations.h"

namespace pleat {
namespace {

bool is_dense_or_uniform(Term access, Term counter) {
    const std::optional<Linear> line = linear_in(operand_of_sort(access, Sort::Index), counter);
    return (line && line->coefficient == 1) || (access.is(Op::Load) && !uses(access, counter));
}

// The C library is called for each lane, whether it is on or not.
bool calls_library(const Compilation& compilation, Term node) {
    return is_transcendental(node.op()) && (compilation.floats == FloatModel::Exact ||
                                            approximated(node, compilation.target) == node);
}

}  // namespace

bool has_maskable_body(const Compilation& compilation, const Loop& loop) {
    const Term counter = loop.variable;
    return std::ranges::all_of(post_order(loop.body), [&](Term node) {
        switch (node.op()) {
        case Op::Block: return true;
        case Op::For:
            return Loop::of(node).is_serial() && !uses(Loop::of(node).range.extent(), counter);
        case Op::Load: return is_dense_or_uniform(node, counter);
        case Op::Store:
            return is_dense_or_uniform(node, counter) && array_of(node).elem() != Elem::Index;
        default: return !is_statement(node) && !calls_library(compilation, node);
        }
    });
}

}  // namespace pleat
