// Traversals that visit a shared term once and keep off the call stack.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/term/canonical.h"
#include "core/term/declared.h"
#include "core/term/views.h"

namespace pleat {

template <typename Value>
using TermMap = std::unordered_map<Term, Value>;
using TermSet = std::unordered_set<Term>;

// The distinct subterms, operands first. One that `wanted` rejects is left out and not entered.
std::vector<Term> post_order(Term root, const std::function<bool(Term)>& wanted = nullptr);

// The distinct subterms with the given operator, inner ones first.
std::vector<Term> find_all(Term root, Op op);

// Rebuilds the term from the leaves up, passing each wanted node, over its new operands, through
// `change`.
Term transform(Term root, const std::function<bool(Term)>& wanted,
               const std::function<Term(Term)>& change);
Term transform(Term root, Op op, const std::function<Term(Term)>& change);

// The variables that a node binds in its last operand.
Terms bound_variables(Term term);

bool uses(Term term, Term variable);
std::vector<Term> free_variables(Term term);

// Replaces free variables all at once, renaming any binder that would capture.
Term substitute(Term term, const TermMap<Term>& values);
inline Term substitute(Term term, Term variable, Term value) {
    return substitute(term, {{variable, value}});
}

// In canonical form, except where a coefficient would overflow.
Term canonicalised(Term term, Collect collect = Collect::Yes);

}  // namespace pleat
