// Collecting a sum copies into it each sum that it adds. Where those have other users, as in a
// prefix sum or a butterfly, the graph grows. The same goes for the other lists.
#pragma once

#include <functional>

#include "core/term/term.h"

namespace pleat {

// The operators of the term as a graph: a list of n operands has n - 1, and a sign none.
size_t graph_size(Term term);

// From their tops alone. Most terms are too small to be worth counting.
bool may_have_grown(Term term, Term collected);

// `collected` is what `rewrite` made of the term. If that is much larger, this rewrites the term
// again with its shared lists kept whole, and gives the smaller result.
Term keeping_shared_lists(Term term, Term collected, const std::function<Term(Term)>& rewrite);

}  // namespace pleat
