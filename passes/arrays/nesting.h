// The loops around a place in array code, for a step that moves work there.
#pragma once

#include "core/compile/pass.h"
#include "core/ir/arrays.h"

namespace pleat {

class Nesting {
public:
    explicit Nesting(Compilation& compilation) : compilation_(compilation) {}

    // The item with `change` applied to each body directly inside it. Operators are not entered:
    // nothing says how often they are called.
    Term inside(Term item, const std::function<Body(Body)>& change);
    // For items that are added to the present body.
    void note(Terms items);
    // Whether no two iterations of the loops around the place come to the same coordinates.
    bool is_injective(Terms coordinates);
    // Whether the claim holds in each iteration that passes the checks among the items.
    bool is_checked(Term claim, Terms items);
    // Whether no part of the index can overflow in any iteration.
    bool fits(Term index);

private:
    struct Counter {
        Term variable;
        Range range;
    };

    Compilation& compilation_;
    std::vector<Counter> counters_;
    TermSet varying_;  // Whatever is bound inside a loop.
};

}  // namespace pleat
