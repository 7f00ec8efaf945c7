// Edge conditions: what an array holds outside a range of its coordinates.
#pragma once

#include <optional>

#include "core/ir/statement.h"

namespace pleat {

// Beside each is what lies to the left of `a b c`.
enum class Edge : uint8_t {
    Repeat,    // a a
    Mirror,    // b a
    Reflect,   // c b
    Wrap,      // b c
    Constant,  // k k
};

// From `repeat_edge` and so on.
std::optional<Edge> edge_named(std::string_view name);

// The value at the coordinates. A dimension whose range is null has no edges. Only `Constant` has
// an `outside`.
Term value_with_edges(Edge edge, Term array, const Region& inside, Terms coordinates, Term outside);

}  // namespace pleat
