#include "core/logic/encoder.h"

#include <fmt/format.h>
#include <map>

#include <cmath>

#include "core/term/views.h"

namespace pleat {
namespace {

using z3::expr;
using z3::ite;

bool is_ring_op(Op op) {
    return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg;
}

bool may_wrap(Term term) {
    const bool signed_overflow =
        signed_ints.has(term.elem()) && (term.is(Op::Div) || term.is(Op::TDiv) || term.is(Op::Abs));
    const bool narrows = term.is(Op::Cast) && integers.has(term.operand().elem()) &&
                         (term.operand().elem() == Elem::Index ||
                          lowest(term.operand().elem()) < lowest(term.elem()) ||
                          highest(term.operand().elem()) > highest(term.elem()));
    return is_ring_op(term.op()) || term.is(Op::Shl) || term.is(Op::BitNot) || signed_overflow ||
           narrows;
}

expr checked(z3::context& z3, Z3_ast ast) {
    z3.check_error();
    return {z3, ast};
}

expr to_nearest(z3::context& z3) {
    return {z3, Z3_mk_fpa_rne(z3)};
}

// In the order that they have in the words that they were moved from, so that a word and its
// rotation are counted by one circuit.
std::vector<expr> bits_in_order(const expr& word) {
    const expr plain = word.simplify();
    std::multimap<unsigned, expr> by_origin;
    for (unsigned i = 0; i < word.get_sort().bv_size(); i++) {
        const expr bit = plain.extract(i, i).simplify();
        const bool is_moved = bit.decl().decl_kind() == Z3_OP_EXTRACT && bit.arg(0).is_const();
        by_origin.emplace(is_moved ? bit.lo() : i, is_moved ? bit : word.extract(i, i));
    }
    std::vector<expr> bits;
    bits.reserve(2 * by_origin.size());
    for (const auto& [origin, bit] : by_origin) bits.push_back(bit);
    return bits;
}

expr extreme(const expr& a, const expr& b, bool smaller) {
    const expr a_is_smaller =
        a < b || (z3::fp_eq(a, b) && checked(a.ctx(), Z3_mk_fpa_is_negative(a.ctx(), a)));
    return ite(a.mk_is_nan(), a,
               ite(b.mk_is_nan(), b, smaller ? ite(a_is_smaller, a, b) : ite(a_is_smaller, b, a)));
}

expr zeros_at_end(const expr& a, bool is_leading) {
    const unsigned width = a.get_sort().bv_size();
    expr count = a.ctx().bv_val(width, width);
    for (unsigned zeros = width; zeros-- > 0;) {
        const unsigned place = is_leading ? width - 1 - zeros : zeros;
        count = ite(a.extract(place, place) == 1, a.ctx().bv_val(zeros, width), count);
    }
    return count;
}

}  // namespace

z3::sort Encoder::sort_of(Elem elem) {
    if (elem == Elem::Bool) return z3_.bool_sort();
    if (!scalars.has(elem)) return z3_.uninterpreted_sort("other");
    if (floats.has(elem)) return elem == Elem::F32 ? z3_.fpa_sort(8, 24) : z3_.fpa_sort(11, 53);
    return is_integer(elem) ? z3_.int_sort() : z3_.bv_sort(bit_width(elem));
}

expr Encoder::number(Wide value) {
    return z3_.int_val(fmt::format("{}", value).c_str());
}

expr Encoder::constant(Scalar value) {
    const Elem elem = value.elem;
    if (elem == Elem::Bool) return z3_.bool_val(value.bits != 0);
    if (is_integer(elem)) return number(value.integer());
    if (!floats.has(elem)) return z3_.bv_val(static_cast<uint64_t>(value.bits), bit_width(elem));
    const uint64_t bits =
        elem == Elem::F32 ? std::bit_cast<uint32_t>(static_cast<float>(value.real())) : value.bits;
    return z3_.bv_val(bits, bit_width(elem)).mk_from_ieee_bv(sort_of(elem)).simplify();
}

expr Encoder::in_range(const expr& value, Elem elem) {
    return value >= number(lowest(elem)) && value <= number(highest(elem));
}

expr Encoder::unknown(Term term, const std::vector<expr>& operands) {
    std::string name = term.is(Op::Var) ? std::string(term.name())
                                        : fmt::format("{}!{}", info(term.op()).enumerator,
                                                      operands.empty() ? unknowns_++ : 0);
    // With its type, no name is one of SMT-LIB's own, such as `as` or `_`.
    name += fmt::format(":{}", name_of(term.elem()));
    z3::sort_vector sorts(z3_);
    z3::expr_vector arguments(z3_);
    for (const expr& operand : operands) {
        sorts.push_back(operand.get_sort());
        arguments.push_back(operand);
    }
    expr value = z3_.function(name.c_str(), sorts, sort_of(term.elem()))(arguments);
    if (term.elem() != Elem::Index && is_integer(term.elem()))
        definitions_.push_back(in_range(value, term.elem()));
    return value;
}

expr Encoder::encode(Term term) {
    const auto wanted = [&](Term each) {
        if (encoded_.contains(each)) return false;
        if (is_lanewise(each.op()) || each.is(Op::Read)) return true;
        if (each.type().is_array()) return false;
        encoded_.emplace(each, each.is(Op::Const) ? constant(each.value()) : unknown(each, {}));
        return false;
    };
    for (const Term each : post_order(term, wanted)) encoded_.emplace(each, encode_node(each));
    return exact(term);
}

expr Encoder::exact(Term term) {
    if (term.elem() == Elem::Index || !is_integer(term.elem()) || !may_wrap(term))
        return encoded_.at(term);
    if (!exact_.contains(term)) exact_.emplace(term, wrapped(encoded_.at(term), term.elem()));
    return exact_.at(term);
}

expr Encoder::wrapped(const expr& value, Elem elem) {
    const expr turns = z3_.int_const(fmt::format("turns!{}", unknowns_++).c_str());
    const expr reduced = value - turns * number(Wide{1} << bit_width(elem));
    definitions_.push_back(in_range(reduced, elem));
    return ite(in_range(value, elem), value, reduced);
}

expr Encoder::encode_node(Term term) {
    const Op op = term.op();
    if (op == Op::Cast) return converted(term);
    if (op == Op::Read) {
        const Read read = Read::of(term);
        std::vector<expr> coordinates;
        for (const Term each : read.coordinates) coordinates.push_back(exact(each));
        return unknown(read.array, coordinates);
    }
    if (const auto choice = Select::match(term))
        return ite(exact(choice->condition), exact(choice->then), exact(choice->otherwise));
    if (op == Op::Fold) return exact(term.operand());
    if (op == Op::IndexWide) return exact(term.operand());
    if (op == Op::IndexFits) return in_range(exact(term.operand()), Elem::I64);
    if (op == Op::ToBits || op == Op::FromBits) return reinterpreted(term);
    if (op == Op::Fma) {
        return checked(z3_, Z3_mk_fpa_fma(z3_, to_nearest(z3_), exact(term.left()),
                                          exact(term.right()), exact(term.last())));
    }
    if (op == Op::Not) return !exact(term.operand());
    const auto operand = [&](size_t i) {
        return is_ring_op(op) ? encoded_.at(term[i]) : exact(term[i]);
    };
    const Elem elem = term.left().elem();
    const auto combine = [&](const expr& a, const expr& b) {
        // One order of operands spares Z3 from showing, bit by bit, that floats commute.
        if (floats.has(elem))
            return commutes(op) && b.id() < a.id() ? on_floats(term, b, a) : on_floats(term, a, b);
        switch (op) {
        case Op::And: return a && b;
        case Op::Or: return a || b;
        case Op::Eq: return a == b;
        case Op::Ne: return !(a == b);
        case Op::Add: return a + b;
        case Op::Sub: return a - b;
        case Op::Mul: return a * b;
        case Op::Neg: return -a;
        default: return is_integer(elem) ? on_integers(term, a, b) : on_bit_vectors(op, elem, a, b);
        }
    };
    expr result = combine(operand(0), operand(term.arity() > 1 ? 1 : 0));
    for (size_t i = 2; i < term.arity(); i++) result = combine(result, operand(i));
    return result;
}

// A named quotient with its defining bounds serves Z3 better than its own `div` does.
expr Encoder::quotient(const expr& a, const expr& b) {
    const uint64_t key = uint64_t{a.id()} << 32 | b.id();
    if (!quotients_.contains(key)) {
        const expr q = z3_.int_const(fmt::format("quotient!{}", unknowns_++).c_str());
        const expr r = a - q * b;
        definitions_.push_back(z3::implies(b > 0, r >= 0 && r < b) &&
                               z3::implies(b < 0, r >= 0 && r < -b) && z3::implies(b == 0, q == 0));
        divided_.push_back(a + b);
        if (!b.is_numeral()) divisions_.push_back({a, b, q});
        quotients_.emplace(key, q);
    }
    return quotients_.at(key);
}

// With bounds that spare a case for the dividend's sign, and that show where a word overflows.
expr Encoder::truncated_quotient(const expr& a, const expr& b) {
    const uint64_t key = uint64_t{a.id()} << 32 | b.id();
    if (!truncated_quotients_.contains(key)) {
        const expr q = z3_.int_const(fmt::format("quotient!{}", unknowns_++).c_str());
        const expr r = a - q * b;
        const auto lies_between_zero_and_a = [&](const expr& value) {
            return (0 <= value && value <= a) || (a <= value && value <= 0);
        };
        definitions_.push_back(z3::implies(b > 0, -b < r && r < b && lies_between_zero_and_a(r) &&
                                                      lies_between_zero_and_a(q)) &&
                               z3::implies(b < 0, b < r && r < -b && lies_between_zero_and_a(r) &&
                                                      lies_between_zero_and_a(-q)) &&
                               z3::implies(b < -1, lies_between_zero_and_a(-2 * q)) &&
                               z3::implies(b == 0, q == 0));
        divided_.push_back(a + b);
        if (!b.is_numeral()) divisions_.push_back({a, b, q});
        truncated_quotients_.emplace(key, q);
    }
    return truncated_quotients_.at(key);
}

expr Encoder::on_integers(Term term, const expr& a, const expr& b) {
    const expr zero = z3_.int_val(0);
    const auto truncated = [&] {
        if (signed_ints.has(term.elem())) return truncated_quotient(a, b);
        return ite(a >= 0, quotient(a, b), -quotient(-a, b));
    };
    const auto remainder = [&](const expr& q) {
        return term.right().is(Op::Const) && term.right().payload() != 0
                   ? a - q * b
                   : ite(b == 0, zero, a - q * b);
    };
    switch (term.op()) {
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Min: return ite(a <= b, a, b);
    case Op::Max: return ite(a <= b, b, a);
    case Op::Abs: return ite(a >= 0, a, -a);
    case Op::Div: return quotient(a, b);
    case Op::Mod: return remainder(quotient(a, b));
    case Op::TDiv: return truncated();
    case Op::TRem: return remainder(truncated());
    case Op::MulHigh: return quotient(a * b, number(Wide{1} << bit_width(term.elem())));
    default: return on_integer_bits(term, a, b);
    }
}

expr Encoder::on_integer_bits(Term term, const expr& a, const expr& b) {
    if (term.is(Op::BitNot)) return -a - 1;
    if (term.arity() == 1 || !term.right().is(Op::Const)) return unknown(term, {a, b});
    const Wide operand = term.right().value().integer();
    const int width = bit_width(term.elem());
    const expr power = number(Wide{1} << (operand < 0 || operand > width ? width : operand));
    if (term.is(Op::Shl)) return a * power;
    if (term.is(Op::Shr)) return quotient(a, power);
    if (term.is(Op::BitAnd) && operand >= 0 && (operand & (operand + 1)) == 0) {
        return a - quotient(a, number(operand + 1)) * number(operand + 1);
    }
    return unknown(term, {a, b});
}

expr Encoder::on_bit_vectors(Op op, Elem elem, const expr& a, const expr& b) {
    const bool is_signed = signed_ints.has(elem);
    const expr zero = z3_.bv_val(0, bit_width(elem));
    const auto below = [&](const expr& x, const expr& y) {
        return is_signed ? x < y : z3::ult(x, y);
    };
    const auto divided = [&] { return ite(b == zero, zero, is_signed ? a / b : z3::udiv(a, b)); };
    const auto left_over = [&] {
        return ite(b == zero, zero, is_signed ? z3::srem(a, b) : z3::urem(a, b));
    };
    switch (op) {
    case Op::Lt: return below(a, b);
    case Op::Le: return !below(b, a);
    case Op::Min: return ite(below(a, b), a, b);
    case Op::Max: return ite(below(a, b), b, a);
    case Op::Abs: return is_signed ? ite(a < zero, -a, a) : a;
    case Op::TDiv: return divided();
    case Op::TRem: return left_over();
    case Op::Div:
        return is_signed
                   ? ite(left_over() < zero, ite(b < zero, divided() + 1, divided() - 1), divided())
                   : divided();
    case Op::Mod:
        return is_signed ? ite(left_over() < zero, ite(b < zero, left_over() - b, left_over() + b),
                               left_over())
                         : left_over();
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::BitNot: return ~a;
    case Op::Popcount: {
        std::vector<expr> counts = bits_in_order(a);
        // A tree of narrow sums is far less for Z3 than a chain of wide ones.
        for (size_t i = 0; i + 1 < counts.size(); i += 2)
            counts.push_back(z3::zext(counts[i], 1) + z3::zext(counts[i + 1], 1));
        return z3::zext(counts.back(), bit_width(elem) - counts.back().get_sort().bv_size());
    }
    case Op::Clz: return zeros_at_end(a, true);
    case Op::Ctz: return zeros_at_end(a, false);
    case Op::MulHigh: {
        const unsigned width = bit_width(elem);
        const auto extend = is_signed ? z3::sext : z3::zext;
        return (extend(a, width) * extend(b, width)).extract(2 * width - 1, width);
    }
    case Op::Shl: return z3::shl(a, b);
    default: return is_signed ? z3::ashr(a, b) : z3::lshr(a, b);
    }
}

expr Encoder::on_floats(Term term, const expr& a, const expr& b) {
    const expr mode = to_nearest(z3_);
    const auto to_integral = [&](Z3_ast towards) {
        return checked(z3_, Z3_mk_fpa_round_to_integral(z3_, expr(z3_, towards), a));
    };
    switch (term.op()) {
    case Op::Eq: return z3::fp_eq(a, b);
    case Op::Ne: return !z3::fp_eq(a, b);
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Add: return checked(z3_, Z3_mk_fpa_add(z3_, mode, a, b));
    case Op::Sub: return checked(z3_, Z3_mk_fpa_sub(z3_, mode, a, b));
    case Op::Mul: return checked(z3_, Z3_mk_fpa_mul(z3_, mode, a, b));
    case Op::Div: return checked(z3_, Z3_mk_fpa_div(z3_, mode, a, b));
    case Op::Sqrt: return checked(z3_, Z3_mk_fpa_sqrt(z3_, mode, a));
    case Op::Neg: return -a;
    case Op::Abs: return checked(z3_, Z3_mk_fpa_abs(z3_, a));
    case Op::Min: return extreme(a, b, true);
    case Op::Max: return extreme(a, b, false);
    case Op::CopySign: {
        const expr size = checked(z3_, Z3_mk_fpa_abs(z3_, a));
        return ite(checked(z3_, Z3_mk_fpa_is_negative(z3_, b)), -size, size);
    }
    case Op::Floor: return to_integral(Z3_mk_fpa_rtn(z3_));
    case Op::Ceil: return to_integral(Z3_mk_fpa_rtp(z3_));
    case Op::Round: return to_integral(Z3_mk_fpa_rne(z3_));
    case Op::Trunc: return to_integral(Z3_mk_fpa_rtz(z3_));
    default: return unknown(term, {a, b});
    }
}

// Z3 leaves the bits of NaN open, where Pleat has one NaN.
expr Encoder::reinterpreted(Term term) {
    const expr value = exact(term.operand());
    const int width = bit_width(term.elem());
    const bool as_integers = sized_as_ == SizedAs::Integers;
    if (term.is(Op::FromBits))
        return (as_integers ? z3::int2bv(width, value) : value)
            .mk_from_ieee_bv(sort_of(term.elem()));
    const Scalar nan = *apply(Op::ToBits, Scalar::rounded(term.operand().elem(), std::nan("")));
    const expr bits = ite(value.mk_is_nan(), z3_.bv_val(static_cast<uint64_t>(nan.bits), width),
                          value.mk_to_ieee_bv());
    return as_integers ? z3::bv2int(bits, false) : bits;
}

// A float as a bit-vector of the width of `to`, truncated and saturated.
expr Encoder::saturated(const expr& value, Elem from, Elem to) {
    const int width = bit_width(to);
    const auto bits = [&](Wide whole) { return z3_.bv_val(static_cast<uint64_t>(whole), width); };
    const auto real = [&](Wide whole) {
        return constant(Scalar::rounded(from, static_cast<double>(whole)));
    };
    const expr towards_zero(z3_, Z3_mk_fpa_rtz(z3_));
    const auto convert = unsigned_ints.has(to) ? Z3_mk_fpa_to_ubv : Z3_mk_fpa_to_sbv;
    const expr truncated = checked(z3_, convert(z3_, towards_zero, value, width));
    return ite(value.mk_is_nan(), bits(0),
               ite(value <= real(lowest(to)), bits(lowest(to)),
                   ite(real(highest(to) + 1) <= value, bits(highest(to)), truncated)));
}

expr Encoder::converted(Term cast) {
    const Elem from = cast.operand().elem();
    const Elem to = cast.elem();
    const bool only_low_bits =
        sized_ints.has(from) && sized_ints.has(to) && bit_width(to) < bit_width(from);
    expr value = only_low_bits ? encoded_.at(cast.operand()) : exact(cast.operand());
    const auto as = [&](Elem elem, int64_t whole) {
        return constant(*convert({Elem::Index, whole}, elem));
    };
    if (from == to) return value;
    if (from == Elem::Bool) return ite(value, as(to, 1), as(to, 0));
    if (to == Elem::Bool) return floats.has(from) ? !value.mk_is_zero() : !(value == as(from, 0));
    if (floats.has(from) && floats.has(to))
        return checked(z3_, Z3_mk_fpa_to_fp_float(z3_, to_nearest(z3_), value, sort_of(to)));
    if (floats.has(from)) {
        const expr bits = saturated(value, from, to);
        return is_integer(to) ? z3::bv2int(bits, !unsigned_ints.has(to)) : bits;
    }
    if (floats.has(to)) {
        if (is_integer(from)) return unknown(cast, {value});
        const auto round =
            signed_ints.has(from) ? Z3_mk_fpa_to_fp_signed : Z3_mk_fpa_to_fp_unsigned;
        return checked(z3_, round(z3_, to_nearest(z3_), value, sort_of(to)));
    }
    if (is_integer(from)) return is_integer(to) ? value : z3::int2bv(bit_width(to), value);
    if (is_integer(to)) return z3::bv2int(value, signed_ints.has(from));
    const int more = bit_width(to) - bit_width(from);
    if (more <= 0) return value.extract(bit_width(to) - 1, 0);
    return signed_ints.has(from) ? z3::sext(value, more) : z3::zext(value, more);
}

std::optional<Scalar> Encoder::value_in(const z3::model& model, Term variable) {
    const Elem elem = variable.elem();
    expr value = model.eval(encode(variable), true);
    if (elem == Elem::Bool) return Scalar::truth(value.is_true());
    if (floats.has(elem)) {
        if (model.eval(value.mk_is_nan(), true).is_true())
            return Scalar::rounded(elem, std::nan(""));
        const uint64_t bits = model.eval(value.mk_to_ieee_bv(), true).get_numeral_uint64();
        return Scalar::rounded(elem, elem == Elem::F32
                                         ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                         : std::bit_cast<double>(bits));
    }
    if (int64_t whole = 0; value.is_numeral_i64(whole)) return Scalar::wrapped(elem, whole);
    if (uint64_t whole = 0; elem != Elem::Index && value.is_numeral_u64(whole))
        return Scalar::wrapped(elem, whole);
    return std::nullopt;
}

}  // namespace pleat
