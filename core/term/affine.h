// Moves a sign, a factor or an offset into or out of an atom of an `index` sum, where the atom's
// operator lets it through. All terms are canonical.
#pragma once

#include "core/term/linear.h"

namespace pleat {

// `atom * coefficient + offset`.
struct Affine {
    Term atom;
    int64_t coefficient = 1;
    int64_t offset = 0;

    bool operator==(const Affine&) const = default;
};

// The forms of the same value that are a move or two away, which have the same operators apart from
// those of sums. `min(x * 2 + 2, 6)` has `min(x + 1, 3) * 2` and `max(-x, -2) * -2 + 2` among its
// own.
std::vector<Affine> equal_forms(Affine form);

}  // namespace pleat
