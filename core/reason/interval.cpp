#include "core/reason/interval.h"

namespace pleat {
namespace {

constexpr Wide unbounded = Interval::unbounded;

// A lower end never means "above everything", nor an upper end "below everything".
Interval saturated(Wide low, Wide high) {
    return {std::clamp(low, -unbounded, unbounded - 1), std::clamp(high, 1 - unbounded, unbounded)};
}

Wide times(Wide a, Wide b) {
    Wide product = 0;
    if (!__builtin_mul_overflow(a, b, &product)) return product;
    return (a < 0) == (b < 0) ? unbounded : -unbounded;
}

Interval over_positive(Interval a, Interval b) {
    const Wide low = a.has_low() ? floor_div(a.low, a.low < 0 ? b.low : b.high) : a.low;
    const Wide high = a.has_high() ? floor_div(a.high, a.high < 0 ? b.high : b.low) : a.high;
    return {low, high};
}

Interval quotient(Interval a, Interval b) {
    if (b.low > 0) return over_positive(a, b);
    if (b.high < 0) return -over_positive(a, -b);
    if (b.low == 0)
        return hull(over_positive(a, {1, std::max<Wide>(b.high, 1)}), Interval::point(0));
    return {-a.magnitude(), a.magnitude()};
}

Interval remainder(Interval a, Interval b) {
    if (b.is_point() && b.low > 0 && a.has_low() && a.has_high() && quotient(a, b).is_point()) {
        return {floor_mod(a.low, b.low), floor_mod(a.high, b.low)};
    }
    const Wide most = b.magnitude() == unbounded ? unbounded : std::max<Wide>(b.magnitude() - 1, 0);
    return {0, a.low >= 0 ? std::min(most, a.high) : most};
}

// Truncating division mirrors at zero what Euclidean division does above it.
Interval on_each_side_of_zero(Interval (*euclidean)(Interval, Interval), Interval a, Interval b) {
    if (a.low >= 0) return euclidean(a, b);
    if (a.high <= 0) return -euclidean(-a, b);
    return hull(euclidean({0, a.high}, b), -euclidean({0, -a.low}, b));
}

// The least 2^n - 1 that is at least `value`, which is that of a sized integer.
Wide all_ones(Wide value) {
    return (Wide{1} << std::bit_width(static_cast<uint64_t>(value))) - 1;
}

Interval power_of_two(Interval exponent) {
    return {Wide{1} << std::min<Wide>(exponent.low, 64),
            Wide{1} << std::min<Wide>(exponent.high, 64)};
}

}  // namespace

Interval operator+(Interval a, Interval b) {
    return saturated(a.has_low() && b.has_low() ? a.low + b.low : -unbounded,
                     a.has_high() && b.has_high() ? a.high + b.high : unbounded);
}

Interval operator*(Interval a, Interval b) {
    const auto [low, high] = std::minmax(
        {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
    return saturated(low, high);
}

Interval apply(Op op, Interval a, Interval b) {
    const bool natural = a.low >= 0 && b.low >= 0;
    switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a + -b;
    case Op::Mul: return a * b;
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Div: return quotient(a, b);
    case Op::Mod: return remainder(a, b);
    case Op::TDiv: return on_each_side_of_zero(quotient, a, b);
    case Op::TRem: return on_each_side_of_zero(remainder, a, b);
    case Op::Shl: return b.low >= 0 ? a * power_of_two(b) : Interval();
    case Op::Shr: return quotient(a, power_of_two(b.low >= 0 ? b : Interval{0, 64}));
    case Op::BitAnd:
        if (natural) return {0, std::min(a.high, b.high)};
        return a.low >= 0 || b.low >= 0 ? Interval{0, a.low >= 0 ? a.high : b.high} : Interval();
    case Op::BitOr:
    case Op::BitXor: return natural ? Interval{0, all_ones(std::max(a.high, b.high))} : Interval();
    default: return {};
    }
}

Congruence Congruence::make(Wide modulus, Wide residue) {
    constexpr Wide largest = Wide{1} << 60;
    if (modulus < 0) modulus = -modulus;
    if (modulus != 0) residue = floor_mod(residue, modulus);
    if (modulus > largest || residue > largest || residue < -largest) return {};
    return {static_cast<int64_t>(modulus), static_cast<int64_t>(residue)};
}

Congruence operator+(Congruence a, Congruence b) {
    return Congruence::make(std::gcd(a.modulus, b.modulus), a.residue + b.residue);
}

Congruence operator*(Congruence a, Congruence b) {
    Congruence product = Congruence::make(Wide{a.modulus} * b.modulus, 0);
    product = product + Congruence::make(Wide{a.modulus} * b.residue, 0);
    return product + Congruence::make(Wide{a.residue} * b.modulus, Wide{a.residue} * b.residue);
}

Congruence hull(Congruence a, Congruence b) {
    return Congruence::make(std::gcd(std::gcd(a.modulus, b.modulus), a.residue - b.residue),
                            a.residue);
}

}  // namespace pleat
