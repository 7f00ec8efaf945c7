// What must be proved of a rule in a dialect: wherever the pattern is defined, so is the
// replacement, and unless the pattern is poison the two have one value.
#pragma once

#include "core/dialect/dialect.h"
#include "core/logic/solver.h"

namespace pleat {

struct RefinementQuery {
    std::string_view aspect;  // "defined", "poison" or "value".
    Query query;
    // A counterexample, in the dialect's words.
    std::function<std::string(const Assignment&)> explain;
};

// The dialect and the instance must outlive the queries.
std::vector<RefinementQuery> refinement_queries(const Dialect& dialect,
                                                const DialectInstance& instance);

// For each operator that is said to commute, the rule that swaps its operands. Matching rests on
// it.
DialectRuleset commutativity_claims(const Dialect& dialect);

}  // namespace pleat
