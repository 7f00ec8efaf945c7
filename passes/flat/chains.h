// Which loads of a serial loop fetch what the iteration before has already had in its hands.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

// Each link, stepped by one iteration, is the next; and the last is the source.
struct Chain {
    // A link is the loads that mean the same, however they are spelled.
    std::vector<std::vector<Term>> links;
    std::vector<Term> source;  // Such loads, or else one store.

    bool is_forwarded() const { return source[0].is(Op::Store); }
};

struct Chains {
    std::vector<Chain> chains;  // In the order of the text.
    // The loads that must not be replaced after the given store, which may change what they read.
    TermMap<std::vector<Term>> spoiled_by;
};

// Whether the statements inside this one run just once whenever it does.
inline bool is_unconditional(Term statement) {
    return statement.is(Op::Block) || statement.is(Op::Let) || statement.is(Op::Allocate);
}

struct Surroundings {
    std::vector<Loop> loops;             // Outermost first.
    std::set<std::string_view> aliased;  // Nothing is taken from the arrays of these names.
};

// Works under the facts outside the loop.
Chains find_chains(Compilation& compilation, const Loop& loop, const Surroundings& around);

}  // namespace pleat
