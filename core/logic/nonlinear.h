// Refutes integer formulas with products and symbolic divisors, where Z3 alone gives up.
//
// The formula is expanded into polynomials, and each product of unknowns is treated as a new
// unknown, which leaves linear arithmetic. What that forgets is restored by instances of one lemma,
// the rule of signs: `b >= 0 && d >= 0` gives `b * d >= 0`. Any instance is true, so the choice of
// instances decides only what can be proved.
#pragma once

#include "core/logic/encoder.h"

namespace pleat {

struct NonlinearBudget {
    unsigned rlimit;  // For each call of Z3.
    int calls;
};

enum class Quotients : bool {
    AsWritten,
    Reduced,  // That of `k * b + r` by `b` is written as `k` and a new unknown.
};

// Whether the formula was shown to have no solution.
bool refute_nonlinear(const z3::expr& formula, const std::vector<Division>& divisions,
                      Quotients quotients, NonlinearBudget budget);

}  // namespace pleat
