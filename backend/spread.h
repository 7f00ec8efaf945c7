#pragma once

#include <optional>

#include "core/term/views.h"

namespace pleat {

// The lanes of a position, as one scalar and a constant offset from it for each.
struct Spread {
    Term base;
    std::vector<int64_t> offsets;  // The least is zero.

    int64_t span() const;
    bool is_dense() const;
};

// Empty if the lanes are not known to be spread so, or are far apart.
std::optional<Spread> spread_of(Term position);

// A vector position as a sum. Any part may be null.
struct Summands {
    Term uniform;   // A scalar.
    Term constant;  // A vector with no variable in it.
    Term varying;
};
// Accesses that differ in a constant offset or a row then have the same varying part.
Summands summands_of(Term position);

// The stores at the front of the run, if their lanes alternate and so fill a range with no gap.
// They are in the order of their positions, and none reads the array.
std::vector<Store> interleaved_stores(Terms statements);

}  // namespace pleat
