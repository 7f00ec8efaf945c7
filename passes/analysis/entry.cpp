#include "passes/analysis/entry.h"

#include <algorithm>

#include "core/term/canonical.h"

namespace pleat {

Term with_entry_checks(Compilation& compilation, Term body,
                       const std::function<std::vector<Term>(Term)>& checks_for) {
    const FactScope scope(compilation.facts());
    const Terms items = list_operands(Op::Block, body);
    std::vector<Term> checks;
    while (checks.size() < items.size() && items[checks.size()].is(Op::Check)) {
        checks.push_back(items[checks.size()]);
        compilation.facts().assume(checks.back()[0]);
    }
    Term rest = block(body.context(), items.subspan(checks.size()));
    if (rest.is(Op::If) && is_nothing(rest[2]) && !rest[0].reads_memory()) {
        compilation.facts().assume(rest[0]);
        rest = if_then(rest[0], with_entry_checks(compilation, rest[1], checks_for));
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
    if (statement.is(Op::Atomic) && statement[0].is(Op::Provide)) statement = statement[0];
    std::vector<Term> expressions;
    for (const Term operand : statement.operands().subspan(binds(statement.op()) ? 1 : 0)) {
        if (!is_statement(operand) && !operand.type().is_array() && !statement.is(Op::Prefetch))
            expressions.push_back(operand);
    }
    return expressions;
}

}  // namespace pleat
