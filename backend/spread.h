#pragma once

#include <optional>

#include "core/term/term.h"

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

}  // namespace pleat
