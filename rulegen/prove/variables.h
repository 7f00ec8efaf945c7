// What a rule's guard says about the variables of its pattern.
#pragma once

#include <set>
#include <vector>

#include "core/rules/rule.h"

namespace pleat {

class PatternVariables {
public:
    explicit PatternVariables(const RuleInstance& instance);

    // The names that the pattern binds, which its variables may mention.
    const std::vector<Term>& binders() const { return binders_; }
    // Those that only the replacement binds, which they cannot.
    const std::vector<Term>& fresh_binders() const { return fresh_binders_; }
    bool is_bound_by_pattern(Term name) const;

    bool may_use(Term variable, Term binder) const;
    // Whether the expression certainly reads no memory.
    bool is_pure(Term expression) const;

    // The variables and the accesses that it is `disjoint` from. Variables are as the pattern has
    // them.
    std::vector<Term> disjoint_from(Term variable) const;
    bool are_disjoint(Term variable, Term other) const;

    // The conjuncts of the guard that are about values.
    const std::vector<Term>& conditions() const { return conditions_; }

private:
    void note_unused(Term mention);

    std::vector<Term> binders_;
    std::vector<Term> fresh_binders_;
    std::vector<Term> conditions_;
    std::vector<std::pair<Term, Term>> disjoint_;
    std::set<Symbol> pure_;
    std::set<std::pair<Symbol, Symbol>> unused_;
};

}  // namespace pleat
