#include "core/term/traverse.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>

#include "core/support/budget.h"
#include "core/term/build.h"

namespace pleat {
namespace {

using Rebuilt = boost::unordered_flat_map<Term, Term, std::hash<Term>>;

bool binds(Term term, Term variable) {
    const Terms bound = bound_variables(term);
    return std::find(bound.begin(), bound.end(), variable) != bound.end();
}

std::vector<Term> new_operands(Term term, const Rebuilt& done) {
    std::vector<Term> operands(term.operands().begin(), term.operands().end());
    for (Term& operand : operands) {
        if (const auto found = done.find(operand); found != done.end()) operand = found->second;
    }
    return operands;
}

// For a binder whose variables clash with the substitution: renames them in its scope.
Term substitute_in_clashing(Term binder, const TermMap<Term>& values) {
    TermMap<Term> inner = values;
    TermMap<Term> renamed;
    for (const Term variable : bound_variables(binder)) inner.erase(variable);
    for (const Term variable : bound_variables(binder)) {
        const bool captures = std::any_of(inner.begin(), inner.end(), [&](const auto& entry) {
            return uses(entry.second, variable) && uses(binder.last(), entry.first);
        });
        if (captures) renamed[variable] = binder.context().fresh(variable.name(), variable.type());
    }
    inner.insert(renamed.begin(), renamed.end());
    std::vector<Term> operands{substitute(binder.operands().front(), renamed)};
    for (size_t i = 1; i + 1 < binder.arity(); i++)
        operands.push_back(substitute(binder[i], values));
    operands.push_back(substitute(binder.last(), inner));
    return with_operands(binder, operands);
}

}  // namespace

std::vector<Term> post_order(Term root, const std::function<bool(Term)>& wanted) {
    std::vector<Term> order;
    boost::unordered_flat_set<uint32_t> seen;
    std::vector<std::pair<Term, size_t>> open;
    const auto enter = [&](Term term) {
        if (seen.insert(term.id()).second && (!wanted || wanted(term))) open.emplace_back(term, 0);
    };
    for (enter(root); !open.empty();) {
        auto& [term, next] = open.back();
        if (next < term.arity()) {
            enter(term[next++]);
        } else {
            order.push_back(term);
            open.pop_back();
        }
    }
    root.context().budget().spend(static_cast<int64_t>(seen.size()));
    return order;
}

std::vector<Term> find_all(Term root, Op op) {
    std::vector<Term> found = post_order(root, [&](Term term) { return term.contains(op); });
    std::erase_if(found, [&](Term term) { return !term.is(op); });
    return found;
}

Term transform(Term root, const std::function<bool(Term)>& wanted,
               const std::function<Term(Term)>& change) {
    Rebuilt done;
    for (const Term term : post_order(root, wanted)) {
        const Term result = change(with_operands(term, new_operands(term, done)));
        done[term] = result;
    }
    return done.empty() ? root : done.at(root);
}

Term transform(Term root, Op op, const std::function<Term(Term)>& change) {
    return transform(
        root, [&](Term term) { return term.contains(op); },
        [&](Term term) { return term.is(op) ? change(term) : term; });
}

Terms bound_variables(Term term) {
    if (!binds(term.op())) return {};
    const Term first = term.operands().front();
    return first.is(Op::List) ? first.operands() : term.operands().first(1);
}

bool uses(Term term, Term variable) {
    boost::unordered_flat_set<uint32_t> seen;
    std::vector<Term> open;
    Budget& budget = term.context().budget();
    const auto enter = [&](Term next) {
        if ((next.variable_bits() & variable.variable_bits()) == 0) return;
        if (next.size() < 8 || seen.insert(next.id()).second) open.push_back(next);
    };
    for (enter(term); !open.empty();) {
        const Term next = open.back();
        budget.spend();
        open.pop_back();
        if (next == variable) return true;
        Terms operands = next.operands();
        if (binds(next, variable)) operands = operands.subspan(1, operands.size() - 2);
        for (const Term operand : operands) enter(operand);
    }
    return false;
}

std::vector<Term> free_variables(Term term) {
    std::vector<Term> variables;
    TermSet bound;
    for (const Term each : post_order(term, [](Term t) { return t.contains(Op::Var); })) {
        if (each.is(Op::Var)) variables.push_back(each);
        for (const Term variable : bound_variables(each)) bound.insert(variable);
    }
    std::erase_if(variables, [&](Term v) { return bound.contains(v) && !uses(term, v); });
    return variables;
}

Term substitute(Term term, const TermMap<Term>& values) {
    uint64_t replaced_bits = 0;
    uint64_t involved_bits = 0;
    for (const auto& [variable, value] : values) {
        replaced_bits |= variable.variable_bits();
        involved_bits |= variable.variable_bits() | value.variable_bits();
    }
    const auto clashes = [&](Term variable) {
        return (variable.variable_bits() & involved_bits) != 0 &&
               std::any_of(values.begin(), values.end(), [&](const auto& entry) {
                   return entry.first == variable || uses(entry.second, variable);
               });
    };
    Rebuilt done;
    const auto wanted = [&](Term each) {
        if ((each.variable_bits() & replaced_bits) == 0) return false;
        const Terms bound = bound_variables(each);
        if (std::any_of(bound.begin(), bound.end(), clashes)) {
            done[each] = substitute_in_clashing(each, values);
            return false;
        }
        const auto found = each.is(Op::Var) ? values.find(each) : values.end();
        if (found != values.end()) done[each] = found->second;
        return !each.is(Op::Var);
    };
    for (const Term each : post_order(term, wanted)) {
        const Term result = with_operands(each, new_operands(each, done));
        done[each] = result;
    }
    return done.contains(term) ? done.at(term) : term;
}

Term canonicalised(Term term, Collect collect) {
    Canonicaliser canonical(term.context(), collect);
    return transform(term, nullptr, [&](Term each) {
        const Term built = canonical.build(Head::of(each), each.operands());
        return built ? built : each;
    });
}

}  // namespace pleat
