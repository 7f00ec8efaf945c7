// Counterexamples by evaluation, with no solver.
#pragma once

#include "core/logic/solver.h"

namespace pleat {

bool is_counterexample(const Query& query, const Assignment& values);

// Tries a fixed sequence of small and extreme values.
std::optional<Assignment> guess_counterexample(const Query& query, int attempts);

// The same, with the query's literals too. It mends the hypothesis one part at a time, since chance
// seldom meets all of it.
std::optional<Assignment> search_counterexample(const Query& query);

// Makes each value as small as keeps it a counterexample.
Assignment shrink_counterexample(const Query& query, Assignment values);

// The values of a type at which operators tend to go wrong, simplest first.
std::vector<Scalar> edge_values(Elem elem);

}  // namespace pleat
