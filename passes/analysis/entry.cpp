#include "passes/analysis/entry.h"

#include <algorithm>

#include "core/term/canonical.h"

namespace pleat {

Term with_entry_checks(Compilation& compilation, Term body,
                       const std::function<std::vector<Term>(Term)>& checks_for) {
    const FactScope scope(compilation.facts());
    const Terms items = list_operands(Op::Block, body);
    std::vector<Term> checks;
    while (checks.size() < items.size() && items[checks.size()].is(Op::Check) &&
           !items[checks.size()].reads_memory()) {
        checks.push_back(items[checks.size()]);
        compilation.facts().assume(Check::of(checks.back()).condition);
    }
    Term rest = block(body.context(), items.subspan(checks.size()));
    if (const auto guard = If::match(rest);
        guard && is_nothing(guard->otherwise) && !guard->condition.reads_memory()) {
        compilation.facts().assume(guard->condition);
        rest = if_then(guard->condition, with_entry_checks(compilation, guard->then, checks_for));
    } else {
        rest = after_checks(checks_for(rest), rest);
    }
    return after_checks(checks, rest);
}

Term after_checks(std::vector<Term> checks, Term statement) {
    checks.push_back(statement);
    return block(statement.context(), checks);
}

std::vector<Term> own_expressions(Term statement) {
    if (statement.is(Op::Atomic) && body_of(statement).is(Op::Provide))
        statement = body_of(statement);
    std::vector<Term> expressions;
    for (const Term operand : statement.operands().subspan(binds(statement.op()) ? 1 : 0)) {
        if (!is_statement(operand) && !operand.type().is_array() && !statement.is(Op::Prefetch))
            expressions.push_back(operand);
    }
    return expressions;
}

}  // namespace pleat
