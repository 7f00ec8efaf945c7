#include "core/reason/witness.h"

#include "core/term/evaluate.h"

namespace pleat {

bool holds_somewhere(const Facts& facts, Term claim) {
    constexpr int64_t large_size = 4096;
    const std::vector<Term> conditions = facts.conditions();
    for (const Term fact : conditions) claim = both(claim, fact);
    if (claim.reads_memory()) return false;
    TermMap<Scalar> point;
    for (const Term variable : free_variables(claim)) {
        if (variable.type() == Elem::Index) point[variable] = {Elem::Index, large_size};
    }
    // Outer facts come first, and each upper bound that is broken lowers its variable.
    for (const Term fact : conditions) {
        if (!fact.is(Op::Lt) || !point.contains(fact.left())) continue;
        const std::optional<Scalar> last = evaluate(fact.right() - 1, point);
        if (last && last->bits < point.at(fact.left()).bits) point[fact.left()] = *last;
    }
    return evaluate(claim, point) == Scalar::truth(true);
}

}  // namespace pleat
