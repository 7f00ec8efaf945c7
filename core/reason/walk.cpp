#include "core/reason/walk.h"

#include <algorithm>

#include "core/ir/arrays.h"
#include "core/support/budget.h"

namespace pleat {
namespace {

// The function of a sweep or a loop comes before the operands that bound its first parameter.
void assume_counter_in_range(Facts& facts, Term node) {
    const auto counter = [](Term function) { return Lambda::of(function).parameters.front(); };
    if (const auto sweep = SweepOp::match(node))
        facts.assume(is_below(counter(sweep->function), sweep->width));
    if (const auto loop = Repeat::match(node))
        facts.assume(loop->range.holds(counter(loop->function)));
}

}  // namespace

Term map_operands(Facts& facts, Term node, const std::function<bool(size_t)>& wanted,
                  const std::function<Term(Term)>& change) {
    node.context().budget().spend(std::ssize(node.operands()));
    node.context().budget().stop_if_spent();
    const FactScope scope(facts);
    const size_t mark = facts.mark();
    std::vector<Term> operands(node.operands().begin(), node.operands().end());
    for (size_t i = 0; i < operands.size(); i++) {
        if (!wanted(i)) continue;
        step_to_operand(facts, mark, node.op(), node.operands().first(i));
        if (node[i].is(Op::Lambda)) assume_counter_in_range(facts, node);
        operands[i] = change(operands[i]);
    }
    return std::ranges::equal(operands, node.operands()) ? node : with_children(node, operands);
}

Term map_children(Facts& facts, Term statement, const std::function<Term(Term)>& change) {
    return map_operands(
        facts, statement, [&](size_t i) { return is_statement(statement[i]); }, change);
}

void enter(Facts& facts, Term node, size_t position) {
    for (size_t i = node.is(Op::Block) ? 0 : position; i <= position; i++)
        facts.enter_operand(node.op(), node.operands().first(i));
}

}  // namespace pleat
