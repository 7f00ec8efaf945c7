// Values of an `index` that 64 bits do not hold. A `Scalar` of no element type is a handle to one.
#pragma once

#include <memory>
#include <span>

#include "core/term/wide_index.h"

namespace pleat {

inline bool is_large(Scalar value) {
    return value.elem == Elem::None;
}

class LargeIndices {
public:
    LargeIndices();
    ~LargeIndices();

    // As `pleat::compute`, with operands and a result that may be large. Empty if the result needs
    // more than `widest_index` bits.
    std::optional<Scalar> compute(Op op, Elem result, std::span<const Scalar> operands);

private:
    struct Table;
    std::unique_ptr<Table> table_;
};

}  // namespace pleat
