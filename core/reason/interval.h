// Constant knowledge about an integer: its range, and its remainder by some modulus.
#pragma once

#include <algorithm>
#include <numeric>

#include "core/term/scalar.h"

namespace pleat {

// Both ends belong to it. Arithmetic saturates outwards, to an end that stands for no bound.
struct Interval {
    static constexpr Wide unbounded = Wide{1} << 100;

    Wide low = -unbounded;
    Wide high = unbounded;

    static Interval point(Wide value) { return {value, value}; }
    static Interval of(Elem elem) {
        return elem == Elem::Index ? Interval() : Interval{lowest(elem), highest(elem)};
    }

    bool has_low() const { return low > -unbounded; }
    bool has_high() const { return high < unbounded; }
    bool is_point() const { return low == high; }
    bool within(Interval other) const { return low >= other.low && high <= other.high; }
    Wide magnitude() const { return std::max(-low, high); }
    bool operator==(const Interval&) const = default;
};

Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
inline Interval operator-(Interval a) {
    return {-a.high, -a.low};
}
inline Interval hull(Interval a, Interval b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
}
inline Interval meet(Interval a, Interval b) {
    return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

// The range of a two-operand integer operator over mathematical integers, before any wrapping.
Interval apply(Op op, Interval a, Interval b);

// The value is `residue` plus a multiple of `modulus`. A modulus of 0 makes it exactly `residue`.
struct Congruence {
    int64_t modulus = 1;
    int64_t residue = 0;

    // Forgets everything if either number is too large to work with.
    static Congruence make(Wide modulus, Wide residue);
    // What this says of the remainder by a positive `divisor`.
    Congruence modulo(int64_t divisor) const { return make(std::gcd(modulus, divisor), residue); }
};

Congruence operator+(Congruence a, Congruence b);
Congruence operator*(Congruence a, Congruence b);
Congruence hull(Congruence a, Congruence b);

}  // namespace pleat
