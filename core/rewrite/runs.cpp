#include "core/rewrite/runs.h"

#include <algorithm>

#include "core/ir/statement.h"
#include "core/rewrite/match.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

Term hole(Context& context) {
    return context.make(Op::Undef, Elem::Statement, {});
}

bool is_open_let(Term statement) {
    return statement.is(Op::Let) && body_of(statement).is(Op::Undef);
}

Term closed(Term statement) {
    if (!is_statement(statement) || !statement.contains(Op::Undef)) return statement;
    Context& context = statement.context();
    if (is_open_let(statement)) return with_body(statement, nothing(context));
    std::vector<Term> parts;
    for (size_t i = statement.arity(); i-- > 0;) {
        const Term each = statement.operands()[i];
        if (!statement.is(Op::Block) || !is_open_let(each)) {
            parts.push_back(closed(each));
            continue;
        }
        std::ranges::reverse(parts);
        parts = {with_body(each, block(context, parts))};
    }
    std::ranges::reverse(parts);
    return with_children(statement, parts);
}

bool shadows(Term statement, std::vector<Term>& scope) {
    const Terms names = bound_variables(statement);
    if (std::ranges::find_first_of(scope, names) != scope.end()) return true;
    scope.insert(scope.end(), names.begin(), names.end());
    const bool inside = std::ranges::any_of(statement.operands(), [&](Term each) {
        return is_statement(each) && shadows(each, scope);
    });
    scope.resize(scope.size() - names.size());
    return inside;
}

}  // namespace

Terms Cursor::statements() const {
    return list_operands(Op::Block, block_).subspan(position_);
}

Term Cursor::statement() const {
    return statements().empty() ? Term() : statements().front();
}

Cursor Cursor::later(bool enters_lets) const {
    if (statements().empty()) return {};
    const bool enters = enters_lets && statements().size() == 1 && statement().is(Op::Let);
    return enters ? Cursor(body_of(statement())) : after();
}

Term Cursor::run_up_to(Cursor end) const {
    Context& context = block_.context();
    std::vector<Term> run;
    for (Cursor at = *this; at != end;) {
        const Cursor next = at.later(at.block_ != end.block_);
        run.push_back(next.block_ == at.block_ ? at.statement()
                                               : with_body(at.statement(), hole(context)));
        at = next;
    }
    return block(context, run);
}

Term Cursor::rest() const {
    return block(block_.context(), statements());
}

bool depends_on_run(Term term, Term run) {
    return std::ranges::any_of(list_operands(Op::Block, run), [&](Term each) {
        return is_open_let(each) && Match::uses(term, Let::of(each).variable);
    });
}

Term well_scoped(Term subject, Term replacement) {
    replacement = closed(replacement);
    std::vector<Term> scope;
    if (shadows(replacement, scope)) return {};
    const std::vector<Term> outer = free_variables(subject);
    const TermSet known(outer.begin(), outer.end());
    const auto is_known = [&](Term each) { return known.contains(each); };
    return std::ranges::all_of(free_variables(replacement), is_known) ? replacement : Term();
}

Term other_attributes(Term attributes, size_t position) {
    std::vector<Term> others(attributes.operands().begin(), attributes.operands().end());
    others.erase(others.begin() + static_cast<ptrdiff_t>(position));
    return list(attributes.context(), others);
}

}  // namespace pleat
