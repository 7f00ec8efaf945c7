// Which bits of a sized integer are certainly 0, and which certainly 1.
#pragma once

#include "core/reason/interval.h"
#include "core/term/term.h"

namespace pleat {

// Bits beyond the width are as in a `Scalar`: copies of the sign, or 0.
struct KnownBits {
    uint64_t zeros = 0;
    uint64_t ones = 0;

    static KnownBits of(Scalar value) {
        return {~static_cast<uint64_t>(value.bits), static_cast<uint64_t>(value.bits)};
    }
    // The high bits that all of a range shares, and the low bits that a congruence fixes.
    static KnownBits of(Interval range);
    static KnownBits of(Congruence congruence);

    // After wrapping to the type.
    KnownBits in(Elem elem) const;
    Interval range(Elem elem) const;
    Congruence congruence() const;
};

// Where both hold, and where either does.
inline KnownBits meet(KnownBits a, KnownBits b) {
    return {a.zeros | b.zeros, a.ones | b.ones};
}
inline KnownBits hull(KnownBits a, KnownBits b) {
    return {a.zeros & b.zeros, a.ones & b.ones};
}

// The bits of a sized integer, from those of its integer operands.
KnownBits bits_from_operands(Term term, const std::function<KnownBits(Term)>& bits_of);

}  // namespace pleat
