// Nested loops whose innermost counter takes consecutive values, as if they were one loop. The
// parts of a split are such, and so is the loop of a stage that slides in its consumer's.
#pragma once

#include <map>

#include "passes/analysis/nest.h"

namespace pleat {

// Unless the counter of `last` is at `origin`, the iteration before had it one lower.
struct Stretch {
    size_t first;
    size_t last;
    Term origin;

    static Stretch of_one(const Nest& nest, size_t loop) {
        return {loop, loop, nest.loops[loop].range.begin};
    }
};

// It reasons apart from the facts in scope, which are about one iteration and not about all.
class StretchFinder {
public:
    explicit StretchFinder(Context& context);

    // The longest that ends at `last`, and of whose other counters `subject` and the rest of the
    // nest are free.
    Stretch ending_at(const Nest& nest, size_t last, Term subject);

private:
    Term continued(const Loop& outer, Term origin, Range inner);

    Oracle oracle_;
    Rewriter simplify_;
    TermMap<Term> continued_;
};

}  // namespace pleat
