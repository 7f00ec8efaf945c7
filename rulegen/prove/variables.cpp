#include "rulegen/prove/variables.h"

#include <algorithm>

#include "core/ir/statement.h"
#include "core/rules/pattern.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

bool has_name(const std::vector<Term>& names, Term name) {
    return std::ranges::count(names, name.symbol(), &Term::symbol) > 0;
}

}  // namespace

PatternVariables::PatternVariables(const RuleInstance& instance) {
    for (const Term each : post_order(instance.pattern)) {
        for (const Term name : bound_variables(each)) {
            if (!has_name(binders_, name)) binders_.push_back(name);
        }
    }
    for (const Term each : post_order(instance.replacement)) {
        for (const Term name : bound_variables(each)) {
            if (!has_name(binders_, name) && !has_name(fresh_binders_, name))
                fresh_binders_.push_back(name);
        }
    }
    for (const Term each : conjuncts(instance.guard)) {
        if (each.is(Op::Pure)) pure_.insert(each.operand().symbol());
        if (each.is(Op::Not) && each.operand().is(Op::Uses)) {
            const Uses use = Uses::of(each.operand());
            unused_.emplace(use.subject.symbol(), use.variable.symbol());
        }
        if (find_all(each, Op::Uses).empty() && find_all(each, Op::Pure).empty())
            conditions_.push_back(each);
    }
}

bool PatternVariables::is_bound_by_pattern(Term name) const {
    return has_name(binders_, name);
}

bool PatternVariables::may_use(Term variable, Term binder) const {
    return !unused_.contains({variable.symbol(), binder.symbol()});
}

bool PatternVariables::is_pure(Term expression) const {
    return !expression.reads_memory() &&
           std::ranges::all_of(find_all(expression, Op::Var), [&](Term each) {
               return is_constant_pattern(each) || pure_.contains(each.symbol()) ||
                      has_name(binders_, each) || has_name(fresh_binders_, each);
           });
}

}  // namespace pleat
