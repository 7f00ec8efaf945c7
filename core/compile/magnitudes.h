// Bounds on the magnitude of `index` terms, as floats that can be computed before a loop starts.
#pragma once

#include "core/compile/index_ranges.h"

namespace pleat {

class Magnitudes {
public:
    explicit Magnitudes(IndexRanges& ranges) : ranges_(ranges) {}

    // The variable lies between the two terms. Inside the loop, it has no value before the loop.
    void bind(Term variable, Range between, bool is_inside_loop);

    // Adds the term to those that `all_are_small` is about. False if it has no useful bound.
    bool add(Term index);
    // That each added term lies in `counter_range`, wherever the loop evaluates it. Null if there
    // are none. It starts the next loop.
    Term all_are_small();

private:
    struct Binding {
        Range between;
        bool is_inside_loop;
    };
    struct Bound {
        Term value;
        double least = 0;  // What it comes to where every variable is 1.
    };

    std::optional<Bound> of(Term term, int depth);
    std::optional<Bound> derive(Term term, int depth);
    std::optional<Bound> of_variable(Term variable, int depth);
    std::optional<Bound> joined(Op op, Terms operands, int depth);

    IndexRanges& ranges_;
    TermMap<Binding> bindings_;
    TermMap<std::optional<Bound>> found_;
    std::vector<Term> added_;
};

}  // namespace pleat
