// Values, and the meaning of every lanewise operator. The Z3 encoding and the LLVM backend are
// tested against this file.
#pragma once

#include <bit>
#include <optional>
#include <span>
#include <string>

#include "core/term/op.h"

namespace pleat {

// Equal values have equal bits: integers are extended from their width, floats are held as
// doubles, and there is one NaN.
struct Scalar {
    Elem elem = Elem::None;
    int64_t bits = 0;

    static Scalar wrapped(Elem elem, Wide value);
    static Scalar rounded(Elem elem, double value);
    static Scalar truth(bool value) { return {Elem::Bool, value ? 1 : 0}; }

    Wide integer() const { return elem == Elem::U64 ? Wide{static_cast<uint64_t>(bits)} : bits; }
    double real() const { return std::bit_cast<double>(bits); }
    bool operator==(const Scalar&) const = default;
};

// Empty when an `index` result does not fit in 64 bits.
std::optional<Scalar> apply(Op op, Scalar a, Scalar b = {});
std::optional<Scalar> convert(Scalar value, Elem to);
// The value of a lanewise operator, given those of its operands.
std::optional<Scalar> compute(Op op, Elem result, std::span<const Scalar> operands);

// The shortest text that reads back as the same value of the same type.
std::string to_string(Scalar value);

// Division that rounds down, for a positive divisor.
template <typename T>
constexpr T floor_div(T a, T b) {
    return a / b - (a % b < 0 ? 1 : 0);
}
template <typename T>
constexpr T floor_mod(T a, T b) {
    return a % b + (a % b < 0 ? b : 0);
}

}  // namespace pleat
