#include "core/term/scalar.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace pleat {
namespace {

[[noreturn]] void undefined(Op op, Elem elem) {
    throw std::logic_error(
        fmt::format("{} has no meaning on {}", info(op).spelling, name_of(elem)));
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
    case Op::Shl: return shifts_all_out ? 0 : a << b;
    case Op::Shr: return a >> (shifts_all_out ? 64 : b);
    default: undefined(op, elem);
    }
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

std::string to_string(Scalar value) {
    if (value.elem == Elem::Bool) return value.bits != 0 ? "true" : "false";
    if (value.elem == Elem::U64) return std::to_string(static_cast<uint64_t>(value.bits));
    if (!floats.has(value.elem)) return std::to_string(value.bits);
    const std::string text = value.elem == Elem::F32
                                 ? fmt::format("{}", static_cast<float>(value.real()))
                                 : fmt::format("{}", value.real());
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace pleat
