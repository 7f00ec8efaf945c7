// A store that combines a value into an element, such as `a[i] = a[i] + e`.
#pragma once

#include "core/ir/statement.h"
#include "core/rules/options.h"

namespace pleat {

// Whether the operator commutes and associates.
bool takes_any_order(Op op, Elem elem, FloatModel model);

struct Accumulation {
    Store store;
    Op op;         // It takes any order.
    Term operand;  // Neither this nor the position reads the array.

    // Of a scalar store with no predicate.
    static std::optional<Accumulation> match(Term statement, FloatModel floats = FloatModel::Exact);
    // Empty unless the statements are all such, each of its own array, and none reads another's.
    static std::vector<Accumulation> match_all(Term statements,
                                               FloatModel floats = FloatModel::Exact);

    Term identity() const;
};

}  // namespace pleat
