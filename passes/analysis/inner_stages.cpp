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

// `following` holds the variables whose values follow the ends of the range.
void find_inner_stages(Term statement, Range asked, std::vector<Term> following,
                       std::vector<InnerStage>& found) {
    if (!statement.contains(Op::Produce)) return;
    const auto follows = [&](Term term) {
        return std::ranges::any_of(following, [&](Term each) { return uses(term, each); });
    };
    if (const auto produce = Produce::match(statement)) {
        found.push_back({produce->array, {}});
        for (size_t d = 0; d < produce->region.size(); d++) {
            if (!follows(produce->region[d].extent())) continue;
            found.back().moved.push_back(d);
            following.insert(following.end(),
                             {produce->variables[d].begin, produce->variables[d].end});
        }
    } else if (const auto loop = Loop::match(statement)) {
        if (loop->range != asked && follows(loop->range.extent()))
            following.push_back(loop->variable);
    } else if (const auto let = Let::match(statement); let && follows(let->value)) {
        following.push_back(let->variable);
    }
    for (const Term each : statement.operands()) {
        if (is_statement(each)) find_inner_stages(each, asked, following, found);
    }
}

}  // namespace

std::vector<InnerStage> inner_stages(const Produce& produce, size_t dimension) {
    const Range asked = produce.variables[dimension];
    std::vector<InnerStage> found;
    find_inner_stages(produce.body, asked, {asked.begin, asked.end}, found);
    return found;
}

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
