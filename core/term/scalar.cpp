#include "core/term/scalar.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace pleat {
namespace {

[[noreturn]] void undefined(Op op, Elem elem) {
    throw std::logic_error(std::string(info(op).spelling) + " has no meaning on " +
                           std::string(name_of(elem)));
}

template <typename T>
bool compare(Op op, T a, T b) {
    switch (op) {
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    default: return a <= b;
    }
}

template <typename T>
T extreme(T a, T b, bool smaller) {
    if (std::isnan(a) || std::isnan(b)) return a + b;
    const bool a_is_smaller = a == b ? std::signbit(a) : a < b;
    return a_is_smaller == smaller ? a : b;
}

template <typename T>
T on_floats(Op op, T a, T b) {
    switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Neg: return -a;
    case Op::Min: return extreme(a, b, true);
    case Op::Max: return extreme(a, b, false);
    case Op::Abs: return std::abs(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Trunc: return std::trunc(a);
    case Op::CopySign: return std::copysign(a, b);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Pow: return std::pow(a, b);
    case Op::Atan2: return std::atan2(a, b);
    default: undefined(op, Elem::F64);
    }
}

// The mathematical result, or for sized types one with the same low bits.
Wide on_integers(Op op, Elem elem, Wide a, Wide b) {
    const bool shifts_all_out = b < 0 || b >= bit_width(elem);
    switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul:
        return elem == Elem::U64 ? Wide{static_cast<uint64_t>(a) * static_cast<uint64_t>(b)}
                                 : a * b;
    case Op::Div: return b == 0 ? 0 : (b > 0 ? floor_div(a, b) : -floor_div(a, -b));
    case Op::Mod: return b == 0 ? 0 : floor_mod(a, b > 0 ? b : -b);
    case Op::TDiv: return b == 0 ? 0 : a / b;
    case Op::TRem: return b == 0 ? 0 : a % b;
    case Op::Neg: return -a;
    case Op::Abs: return a < 0 ? -a : a;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::And:
    case Op::BitAnd: return a & b;
    case Op::Or:
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::Not: return 1 - a;
    case Op::BitNot: return ~a;
    case Op::Popcount: return std::popcount(static_cast<uint64_t>(a) << (64 - bit_width(elem)));
    case Op::Clz:
        return std::min(std::countl_zero(static_cast<uint64_t>(a) << (64 - bit_width(elem))),
                        bit_width(elem));
    case Op::Ctz: return std::min(std::countr_zero(static_cast<uint64_t>(a)), bit_width(elem));
    case Op::MulHigh:
        // Two `u64`s can fill all 128 bits.
        return static_cast<Wide>(static_cast<__uint128_t>(a) * b >> bit_width(elem));
    case Op::Shl: return shifts_all_out ? 0 : a << b;
    case Op::Shr: return a >> (shifts_all_out ? 64 : b);
    default: undefined(op, elem);
    }
}

Scalar reinterpreted(Scalar value) {
    const auto narrow = static_cast<uint32_t>(value.bits);
    switch (value.elem) {
    case Elem::F32: return {Elem::U32, std::bit_cast<uint32_t>(static_cast<float>(value.real()))};
    case Elem::F64: return {Elem::U64, value.bits};
    case Elem::U32: return Scalar::rounded(Elem::F32, std::bit_cast<float>(narrow));
    default: return Scalar::rounded(Elem::F64, value.real());
    }
}

Scalar fused_multiply_add(Scalar a, Scalar b, Scalar c) {
    const auto narrow = [](Scalar value) { return static_cast<float>(value.real()); };
    return Scalar::rounded(a.elem, a.elem == Elem::F32 ? std::fma(narrow(a), narrow(b), narrow(c))
                                                       : std::fma(a.real(), b.real(), c.real()));
}

std::optional<Scalar> fitted(Elem elem, Wide value) {
    if (elem == Elem::Index && value != static_cast<int64_t>(value)) return std::nullopt;
    return Scalar::wrapped(elem, value);
}

}  // namespace

Scalar Scalar::wrapped(Elem elem, Wide value) {
    const int spare = 64 - bit_width(elem);
    const uint64_t high = static_cast<uint64_t>(value) << spare;
    if (elem == Elem::Bool || unsigned_ints.has(elem)) {
        return {elem, static_cast<int64_t>(high >> spare)};
    }
    return {elem, static_cast<int64_t>(high) >> spare};
}

Scalar Scalar::rounded(Elem elem, double value) {
    if (std::isnan(value)) value = std::numeric_limits<double>::quiet_NaN();
    if (elem == Elem::F32) value = static_cast<float>(value);
    return {elem, std::bit_cast<int64_t>(value)};
}

std::optional<Scalar> apply(Op op, Scalar a, Scalar b) {
    if (op == Op::Fold || op == Op::IndexWide) return a;
    if (op == Op::IndexFits) return Scalar::truth(true);
    if (op == Op::ToBits || op == Op::FromBits) return reinterpreted(a);
    const bool is_float = floats.has(a.elem);
    if (info(op).typing == Typing::Compare) {
        return Scalar::truth(is_float ? compare(op, a.real(), b.real())
                                      : compare(op, a.integer(), b.integer()));
    }
    if (!is_float) return fitted(a.elem, on_integers(op, a.elem, a.integer(), b.integer()));
    if (a.elem == Elem::F64) return Scalar::rounded(a.elem, on_floats(op, a.real(), b.real()));
    return Scalar::rounded(
        a.elem, on_floats(op, static_cast<float>(a.real()), static_cast<float>(b.real())));
}

std::optional<Scalar> convert(Scalar value, Elem to) {
    if (!floats.has(value.elem)) {
        if (to == Elem::Bool) return Scalar::truth(value.bits != 0);
        // Straight to f32: going through f64 would round twice.
        if (to == Elem::F32) return Scalar::rounded(to, static_cast<float>(value.integer()));
        if (to == Elem::F64) return Scalar::rounded(to, static_cast<double>(value.integer()));
        return fitted(to, value.integer());
    }
    if (to == Elem::Bool) return Scalar::truth(value.real() != 0);
    if (floats.has(to)) return Scalar::rounded(to, value.real());
    if (std::isnan(value.real())) return Scalar{to, 0};
    const auto whole = static_cast<Wide>(std::clamp(value.real(), -1e30, 1e30));
    return Scalar::wrapped(to, std::clamp(whole, lowest(to), highest(to)));
}

std::optional<Scalar> compute(Op op, Elem result, std::span<const Scalar> operands) {
    if (op == Op::Select) return operands[operands[0].bits != 0 ? 1 : 2];
    if (op == Op::Cast) return convert(operands[0], result);
    if (op == Op::Fma) return fused_multiply_add(operands.front(), operands[1], operands.back());
    if (operands.size() == 1) return apply(op, operands[0]);
    std::optional<Scalar> value = operands[0];
    for (size_t i = 1; value && i < operands.size(); i++) {
        value = apply(op, *value, operands[i]);
    }
    return value;
}

}  // namespace pleat
