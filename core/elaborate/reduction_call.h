// The text of `sum(i in a..b, ..., value)` and its kind, which stages and array code both have.
#pragma once

#include "core/elaborate/elaborate.h"

namespace pleat {

struct ReductionCall {
    struct Counter {
        NodeId node;
        NodeId word;
        NodeId begin;
        NodeId end;
    };

    NodeId name;
    Op op;
    std::vector<Counter> counters;  // Outermost first.
    NodeId value;

    // Whether the node is a call that has a range among its arguments.
    static bool is(const Tree& tree, NodeId node);
    // Raises `Error` unless such a call is well formed.
    static ReductionCall of(const Elaborator& names, NodeId call);
};

}  // namespace pleat
