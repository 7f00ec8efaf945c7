#include "core/reason/known_bits.h"

#include "core/term/views.h"

namespace pleat {
namespace {

uint64_t low_bits(int count) {
    return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

// A bit of the sum is known where both operands' are, and the least and the greatest sum carry
// alike into it.
KnownBits sum(KnownBits a, KnownBits b, uint64_t carry) {
    const uint64_t least = a.ones + b.ones + carry;
    const uint64_t greatest = ~a.zeros + ~b.zeros + carry;
    const uint64_t known = (a.zeros | a.ones) & (b.zeros | b.ones) & ~(least ^ greatest);
    return {known & ~least, known & least};
}

KnownBits shifted_left(KnownBits a, int amount) {
    return {a.zeros << amount | low_bits(amount), a.ones << amount};
}

uint64_t with_sign(uint64_t bits, int amount) {
    return static_cast<uint64_t>(static_cast<int64_t>(bits) >> amount);
}

KnownBits shifted_right(KnownBits a, int amount, Elem elem) {
    if (signed_ints.has(elem)) return {with_sign(a.zeros, amount), with_sign(a.ones, amount)};
    return {~(~a.zeros >> amount), a.ones >> amount};
}

// Before wrapping. Of an operator that it cannot follow, nothing is known.
KnownBits combined(Op op, Elem elem, KnownBits a, KnownBits b) {
    const bool is_constant = (b.zeros | b.ones) == ~uint64_t{0};
    const bool is_shift = is_constant && b.ones < static_cast<uint64_t>(bit_width(elem));
    const bool is_power =
        is_constant && static_cast<int64_t>(b.ones) > 0 && std::has_single_bit(b.ones);
    switch (op) {
    case Op::BitAnd: return {a.zeros | b.zeros, a.ones & b.ones};
    case Op::BitOr: return {a.zeros & b.zeros, a.ones | b.ones};
    case Op::BitXor:
        return {(a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros)};
    case Op::Add: return sum(a, b, 0);
    case Op::Sub: return sum(a, {b.ones, b.zeros}, 1);
    case Op::Min:
    case Op::Max: return hull(a, b);
    case Op::Mul:
        if (is_power) return shifted_left(a, std::countr_zero(b.ones));
        return {low_bits(std::countr_one(a.zeros) + std::countr_one(b.zeros)), 0};
    case Op::Shl:
        if (is_shift) return shifted_left(a, static_cast<int>(b.ones));
        return {low_bits(std::countr_one(a.zeros)), 0};
    case Op::Shr: return is_shift ? shifted_right(a, static_cast<int>(b.ones), elem) : KnownBits();
    case Op::Div: return is_power ? shifted_right(a, std::countr_zero(b.ones), elem) : KnownBits();
    case Op::Mod:
        return is_power ? KnownBits{a.zeros | ~(b.ones - 1), a.ones & (b.ones - 1)} : KnownBits();
    default: return {};
    }
}

}  // namespace

KnownBits KnownBits::of(Interval range) {
    if (!range.within({INT64_MIN, UINT64_MAX}) || (range.low < 0) != (range.high < 0)) return {};
    const auto low = static_cast<uint64_t>(range.low);
    const uint64_t shared =
        ~low_bits(static_cast<int>(std::bit_width(low ^ static_cast<uint64_t>(range.high))));
    return {shared & ~low, shared & low};
}

KnownBits KnownBits::of(Congruence congruence) {
    const uint64_t fixed = low_bits(std::countr_zero(static_cast<uint64_t>(congruence.modulus)));
    const auto residue = static_cast<uint64_t>(congruence.residue);
    return {fixed & ~residue, fixed & residue};
}

KnownBits KnownBits::in(Elem elem) const {
    const int spare = 64 - bit_width(elem);
    if (signed_ints.has(elem))
        return {with_sign(zeros << spare, spare), with_sign(ones << spare, spare)};
    const uint64_t kept = low_bits(bit_width(elem));
    return {zeros | ~kept, ones & kept};
}

Interval KnownBits::range(Elem elem) const {
    const uint64_t sign =
        signed_ints.has(elem) ? ~low_bits(bit_width(elem) - 1) & ~(zeros | ones) : 0;
    return {Scalar::wrapped(elem, ones | sign).integer(),
            Scalar::wrapped(elem, ~zeros & ~sign).integer()};
}

Congruence KnownBits::congruence() const {
    const int fixed = std::min(std::countr_one(zeros | ones), 32);
    return Congruence::make(Wide{1} << fixed, ones & low_bits(fixed));
}

KnownBits bits_from_operands(Term term, const std::function<KnownBits(Term)>& bits_of) {
    const Elem elem = term.elem();
    if (const auto choice = Select::match(term))
        return hull(bits_of(choice->then), bits_of(choice->otherwise));
    if (term.is(Op::Broadcast)) return bits_of(Broadcast::of(term).value);
    if (term.is(Op::Cast))
        return floats.has(term.operand().elem()) || elem == Elem::Bool
                   ? KnownBits()
                   : bits_of(term.operand()).in(elem);
    if (info(term.op()).typing != Typing::Same) return {};
    KnownBits result = bits_of(term.operands().front());
    if (term.is(Op::BitNot)) return KnownBits{result.ones, result.zeros}.in(elem);
    if (term.arity() != 2 && !associates(term.op(), elem)) return {};
    for (const Term operand : term.operands().subspan(1))
        result = combined(term.op(), elem, result, bits_of(operand)).in(elem);
    return result;
}

}  // namespace pleat
