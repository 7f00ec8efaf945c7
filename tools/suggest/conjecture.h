// A rule in the making, at one type.
#pragma once

#include <vector>

#include "core/logic/solver.h"

namespace pleat {

struct Conjecture {
    Term pattern;
    Term replacement;
    std::vector<Term> facts = {};  // About the variables. Each is asked with `known`.
    std::vector<Term> tests = {};  // About the constants `c0`, `c1` and so on.

    // All its parts as one term, and each of them changed.
    Term whole() const;
    Conjecture with(const std::function<Term(Term)>& change) const;

    Term hypothesis() const;
    Query query() const { return {hypothesis(), pattern, replacement}; }
    // Whether a match gives every variable a value.
    bool is_closed() const;
};

}  // namespace pleat
