#include "passes/analysis/inner_stages.h"

#include <algorithm>

namespace pleat {
namespace {

bool shapes_productions(Term statement, Range asked) {
    const auto uses_ends = [&](Term each) {
        return uses(each, asked.begin) || uses(each, asked.end);
    };
    if (!statement.contains(Op::Produce)) return false;
    if (statement.is(Op::Produce)) return uses_ends(statement);
    if (statement.is(Op::For) && Loop::of(statement).range == asked)
        return shapes_productions(body_of(statement), asked);
    return std::ranges::any_of(statement.operands(), [&](Term each) {
        return is_statement(each) ? shapes_productions(each, asked) : uses_ends(each);
    });
}

}  // namespace

bool shapes_inner_stages(const Produce& produce, size_t dimension) {
    return shapes_productions(produce.body, produce.variables[dimension]);
}

Term body_unless_empty(Compilation& compilation, const Produce& produce, size_t dimension) {
    const Range region = produce.region[dimension];
    const Range asked = produce.variables[dimension];
    if (!shapes_inner_stages(produce, dimension) || compilation.known(region.begin < region.end))
        return produce.body;
    return if_then(asked.begin < asked.end, produce.body);
}

}  // namespace pleat
