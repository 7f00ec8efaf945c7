// What follows what among the iterations of a nest, in a way whose cost grows with its depth.
#pragma once

#include "passes/analysis/nest.h"

namespace pleat {

// Nested loops whose innermost counter takes consecutive values, as if they were one loop. The
// parts of a split are such, and so is the loop of a stage that slides in its consumer's.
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
class IterationOrder {
public:
    explicit IterationOrder(Context& context);

    // The longest that ends at `last`, and of whose other counters `subject` and the rest of the
    // nest are free.
    Stretch stretch_to(const Nest& nest, size_t last, Term subject);

    // Whether the term is never less than in an earlier iteration of the loops from `outermost` in.
    bool never_falls(const Nest& nest, size_t outermost, Term term);

private:
    Term continued(const Loop& outer, Term origin, Range inner);

    Oracle oracle_;
    Rewriter simplify_;
    TermMap<Term> continued_;
};

}  // namespace pleat
