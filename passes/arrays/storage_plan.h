// Where the arrays of a body in combined form can be kept, so that few are copied.
#pragma once

#include "passes/arrays/graph.h"

namespace pleat {

// Lets each update of an element wait for the reads that follow it and do not need it, so that in
// a swap the old array is dead and need not be copied.
Body with_reads_first(Body body);

// For each part of a loop's state, the part whose storage its next value is to take. That is its
// own, unless the loop hands arrays on from one part to another, as in a swap.
std::vector<size_t> storage_taken(const Function& step);

class StoragePlan {
public:
    // `owned` are the arrays from outside that the body may overwrite once it has read them for the
    // last time, and `pinned` those that must keep storage of their own.
    StoragePlan(const Body& body, TermSet owned, const TermSet& pinned);

    // Asks for the value to be computed in the place, where nothing else is kept meanwhile.
    void want(Term value, Term place, const std::function<Term(Term)>& lowered_size);
    // Lets a map write a result over the array that it replaces, if it reads that element by
    // element.
    void allow_overwriting(Term result, Term array);

    // The named array whose storage a result takes over, or null.
    Term reused(Term binder) const;
    // Null if no place is wanted.
    Term wanted(Term binder) const;

private:
    bool dies_at(Term array, size_t position) const;
    bool is_checked_after(size_t position) const;
    bool is_only_updated(Term array, Term item) const;

    const Body& body_;
    const TermSet& pinned_;
    TermSet owned_;
    TermMap<size_t> definitions_;
    TermMap<size_t> last_uses_;
    TermMap<Term> reused_;  // By the variable of the result.
    TermMap<Term> wanted_;
};

}  // namespace pleat
