// The values that reductions start from.
#pragma once

#include <limits>

#include "core/term/scalar.h"

namespace pleat {

// Of a sum, a product, `min`, `max`, or a logical or bitwise operator.
inline Scalar neutral_of(Op op, Elem elem) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const bool is_float = floats.has(elem);
    switch (op) {
    case Op::Mul:
    case Op::And: return *convert({Elem::Index, 1}, elem);
    case Op::BitAnd: return Scalar::wrapped(elem, -1);
    case Op::Min:
        return is_float ? Scalar::rounded(elem, infinity) : Scalar::wrapped(elem, highest(elem));
    case Op::Max:
        return is_float ? Scalar::rounded(elem, -infinity) : Scalar::wrapped(elem, lowest(elem));
    default: return {elem, 0};
    }
}

}  // namespace pleat
