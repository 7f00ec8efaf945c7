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
    // A guard names the variables at other types than the pattern does.
    const std::vector<Term> variables = find_all(instance.pattern, Op::Var);
    const auto as_in_pattern = [&](Term operand) {
        const auto found = std::ranges::find(variables, operand.symbol(), &Term::symbol);
        return operand.is(Op::Var) && found != variables.end() ? *found : operand;
    };
    const auto is_about_names = [](Term each) {
        return each.is(Op::Uses) || each.is(Op::Pure) || each.is(Op::Disjoint);
    };
    for (const Term each : conjuncts(instance.guard)) {
        if (each.is(Op::Pure)) pure_.insert(each.operand().symbol());
        if (each.is(Op::Not)) note_unused(each.operand());
        if (const auto pair = Disjoint::match(each))
            disjoint_.emplace_back(as_in_pattern(pair->first), as_in_pattern(pair->second));
        if (std::ranges::none_of(post_order(each), is_about_names)) conditions_.push_back(each);
    }
}

void PatternVariables::note_unused(Term mention) {
    if (const auto use = Uses::match(mention))
        unused_.emplace(use->subject.symbol(), use->variable.symbol());
    if (!mention.is(Op::Or)) return;
    for (const Term each : mention.operands()) note_unused(each);
}

std::vector<Term> PatternVariables::disjoint_from(Term variable) const {
    std::vector<Term> others;
    for (const auto& [first, second] : disjoint_) {
        if (first.is(Op::Var) && first.symbol() == variable.symbol()) others.push_back(second);
        if (second.is(Op::Var) && second.symbol() == variable.symbol()) others.push_back(first);
    }
    return others;
}

bool PatternVariables::are_disjoint(Term variable, Term other) const {
    const std::vector<Term> others = disjoint_from(variable);
    return variable.is(Op::Var) &&
           (other.is(Op::Var) ? std::ranges::any_of(others,
                                                    [&](Term each) {
                                                        return each.is(Op::Var) &&
                                                               each.symbol() == other.symbol();
                                                    })
                              : std::ranges::count(others, other) > 0);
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
