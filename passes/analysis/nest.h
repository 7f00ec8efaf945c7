// The loops between where an array is stored and where it is used, for sliding and folding.
#pragma once

#include "core/reason/walk.h"
#include "passes/analysis/footprint.h"

namespace pleat {

// A statement, and which of its operands a path goes on into.
struct Turn {
    Term statement;
    size_t operand;
};

// The way down from a statement for as long as just one statement inside it mentions the array.
std::vector<Turn> path_to_uses(Term statement, Term array);

// The statement at the end of a path that starts at `root`.
inline Term end_of(Term root, std::span<const Turn> path) {
    return path.empty() ? root : path.back().statement[path.back().operand];
}

// The first statement of the path, with what is at its end replaced.
Term replace_end(std::span<const Turn> path, Term end);

// Assumes all that holds where the path ends.
void enter_path(Facts& facts, std::span<const Turn> path);

// A bound on an `index` term over every run of the statement's body, in terms that mean something
// outside it. Null if there is none.
Term largest_over(Compilation& compilation, Term term, Term statement);

// The array's one `Produce`, if `uses` is that followed by statements that only read what it made.
// Then no value passes from one run of `uses` to the next. Null otherwise.
Term self_contained_production(Compilation& compilation, Term uses, Term array);

// An earlier iteration of a nest, in terms of the current one.
struct Iteration {
    TermMap<Term> counters;
    Term is_in_range;  // Whether the inner loops have such an iteration.
    Term has_run;      // Whether, in range, it passed the branches on the way.

    Term at(Term term) const { return substitute(term, counters); }
    Range at(Range range) const { return {at(range.begin), at(range.end)}; }
};

enum class InnerLoops : bool { Same, Last };

class Nest {
public:
    // Stops at a statement whose own expressions read memory.
    explicit Nest(std::span<const Turn> path);

    // With ranges in terms of outer loop variables alone.
    std::vector<Loop> loops;
    std::vector<size_t> depths;    // For each loop, the length of the path to its body.
    std::vector<Term> conditions;  // Of the branches on the way.
    bool is_whole = true;

    // Replaces the variables of lets and productions along the path by their values.
    Term resolved(Term term) const { return substitute(term, values_); }
    Range resolved(Range range) const { return {resolved(range.begin), resolved(range.end)}; }

    // One step back in a loop. It is for the caller to see that the loop has taken a step.
    Iteration before(size_t loop, InnerLoops inner) const;

private:
    TermMap<Term> values_;
};

// A window that moves backward is the mirror image of one that moves forward.
inline Range mirrored(Range range) {
    return {-range.end, -range.begin};
}

// For a remark: where a claim fails, or that it could not be proved.
std::string objection(const Proof& proof);

}  // namespace pleat
