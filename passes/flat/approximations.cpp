// Each function reduces its argument to a short range, on which a polynomial was fitted for the
// least greatest relative error. Coefficients are listed from the constant one up.
#include "passes/flat/approximations.h"

#include <array>
#include <numbers>

#include "core/term/build.h"

namespace pleat {
namespace {

using Coefficients = std::span<const double>;

// (exp(r) - 1 - r) / r^2, for |r| <= log(2) / 2.
constexpr std::array exp_tail{0.499992311, 0.166671157, 0.0418902412, 0.00831251312};
// (log(1 + f) - f) / f^2, for 1 + f between sqrt(1/2) and sqrt(2).
constexpr std::array log_tail{-0.500003219, 0.333347142, -0.249712273, 0.199068859,
                              -0.172432423, 0.16180478,  -0.100822844};
// (f(x) - x) / x^3 in powers of x^2: for |x| <= pi / 2, for |x| <= `tanh_knee`, and for |x| <= 1.
constexpr std::array sin_tail{-0.166666597, 0.00833306648, -0.000198095862, 2.60574143e-06};
constexpr std::array tanh_tail{-0.333323747, 0.133087128, -0.0519715995, 0.0152268801};
constexpr std::array atan_tail{-0.333324641,  0.199756071,  -0.140503675,  0.0999543294,
                               -0.0606094338, 0.0250351913, -0.00490977755};
constexpr double tanh_knee = 0.625;
// erf(x) / x in powers of x^2 for |x| <= 1, and log(1 - erf(x)) from there to 4.
constexpr std::array erf_near{1.12837911,    -0.37612626,     0.112836003,  -0.0268544443,
                              0.00518953521, -0.000802084105, 7.8891193e-05};
constexpr std::array erf_far{-0.00267169066, -1.11743855,  -0.654488862,
                             -0.0886342153,  0.0147781344, -0.00115042413};

constexpr int fraction_bits = 23;
// Adding one of these rounds to a whole number, and leaves it in the low bits.
constexpr double f32_rounder = 0x1.8p23;
constexpr double f64_rounder = 0x1.8p52;
// Short enough for its multiples to be exact.
constexpr double ln2_head = 0.693359375;

Term real(Term model, double value) {
    return model.context().constant(Scalar::rounded(model.elem(), value), model.type().lanes);
}

Term bits_of(Term value) {
    const Elem whole = value.elem() == Elem::F32 ? Elem::U32 : Elem::U64;
    return value.context().make(Op::ToBits, value.type().with(whole), {value});
}

Term with_bits(Term bits) {
    return bits.context().make(Op::FromBits, bits.type().with(Elem::F32), {bits});
}

Term shifted(Op direction, Term bits, int places) {
    return make(direction, {bits, like(bits, places)});
}

// Unlike `min` and `max`, these are one instruction.
Term lesser(Term a, Term b) {
    return select(a < b, a, b);
}
Term greater(Term a, Term b) {
    return select(b < a, a, b);
}

Term magnitude(Term x) {
    return make(Op::Abs, {x});
}

Term negated_if(Term condition, Term x) {
    return select(condition, -x, x);
}

class Approximator {
public:
    explicit Approximator(TargetTraits target) : has_fma_(target.has_fma) {}

    // 2^(k - 1) * 2 exp(r), so that the first factor is finite wherever the result is.
    Term exp(Term x) const {
        x = greater(lesser(x, real(x, 89)), real(x, -87.3));
        const Term rounder = real(x, f32_rounder + 126);
        const Term rounded = multiply_add(x, real(x, std::numbers::log2e), rounder);
        const Term k = rounded - rounder;
        const Term r = multiply_add(k, real(x, ln2_head - std::numbers::ln2),
                                    multiply_add(k, real(x, -ln2_head), x));
        std::array<double, exp_tail.size() + 2> doubled{2, 2};
        for (size_t i = 0; i < exp_tail.size(); i++) doubled[i + 2] = 2 * exp_tail[i];
        return polynomial(doubled, r) *
               with_bits(shifted(Op::Shl, bits_of(rounded), fraction_bits));
    }

    // e log(2) + log(1 + f)
    Term log(Term x) const {
        const Term bits = bits_of(x);
        const Term from_root = cast(Elem::I32, bits - bits_of(real(x, std::numbers::sqrt2 / 2)));
        const Term e = shifted(Op::Shr, from_root, fraction_bits);
        const Term f = with_bits(bits - shifted(Op::Shl, cast(Elem::U32, e), fraction_bits)) - 1;
        return multiply_add(cast(Elem::F32, e), real(x, std::numbers::ln2),
                            multiply_add(f * f, polynomial(log_tail, f), f));
    }

    Term pow(Term x, Term y) const {
        const Term whole = cast(Elem::I32, lesser(magnitude(y), real(y, 0x1p24)));
        const Term is_odd = ne(make(Op::BitAnd, {whole, like(whole, 1)}), 0);
        return select(eq(x, 0), select(eq(y, 0), like(x, 1), like(x, 0)),
                      negated_if(both(x < 0, is_odd), exp(y * log(magnitude(x)))));
    }

    // Of x plus so many half turns. The nearest multiple of pi is taken off in double precision.
    Term sin(Term x, double half_turns) const {
        const Term wide = cast(Elem::F64, x);
        const Term rounder = real(wide, f64_rounder);
        const Term ahead = real(wide, half_turns);
        const Term rounded = multiply_add(wide, real(wide, std::numbers::inv_pi), ahead) + rounder;
        const Term turns = rounded - rounder - ahead;
        const Term rest = cast(Elem::F32, multiply_add(turns, real(wide, -std::numbers::pi), wide));
        const Term r = greater(lesser(rest, real(x, 1.571)), real(x, -1.571));
        const Term sign = shifted(Op::Shl, cast(Elem::U32, bits_of(rounded)), 31);
        return with_bits(make(Op::BitXor, {bits_of(odd_series(sin_tail, r)), sign}));
    }

    Term tanh(Term x) const {
        const Term size = magnitude(x);
        return select(size < real(x, tanh_knee), odd_series(tanh_tail, x),
                      negated_if(x < 0, 1 - 2 / (exp(size + size) + 1)));
    }

    Term erf(Term x) const {
        const Term size = magnitude(x);
        return select(size < 1, x * polynomial(erf_near, x * x),
                      negated_if(x < 0, 1 - exp(polynomial(erf_far, lesser(size, like(x, 4))))));
    }

    Term atan2(Term y, Term x) const {
        const Term across = magnitude(x);
        const Term up = magnitude(y);
        const Term larger = greater(across, up);
        const Term slope = select(eq(larger, 0), larger, lesser(across, up) / larger);
        Term angle = odd_series(atan_tail, slope);
        angle = select(across < up, real(x, std::numbers::pi / 2) - angle, angle);
        angle = select(x < 0, real(x, std::numbers::pi) - angle, angle);
        return negated_if(y < 0, angle);
    }

private:
    Term multiply_add(Term a, Term b, Term c) const {
        return has_fma_ ? make(Op::Fma, {a, b, c}) : a * b + c;
    }

    Term polynomial(Coefficients coefficients, Term x) const {
        Term total = real(x, coefficients.back());
        for (size_t i = coefficients.size() - 1; i-- > 0;)
            total = multiply_add(total, x, real(x, coefficients[i]));
        return total;
    }

    Term odd_series(Coefficients tail, Term x) const {
        return multiply_add(x * (x * x), polynomial(tail, x * x), x);
    }

    bool has_fma_;
};

}  // namespace

Term approximated(Term call, TargetTraits target) {
    if (call.elem() != Elem::F32) return call;
    const Approximator approximator(target);
    switch (call.op()) {
    case Op::Exp: return approximator.exp(call.operand());
    case Op::Log: return approximator.log(call.operand());
    case Op::Pow: return approximator.pow(call.left(), call.right());
    case Op::Sin: return approximator.sin(call.operand(), 0);
    case Op::Cos: return approximator.sin(call.operand(), 0.5);
    case Op::Tanh: return approximator.tanh(call.operand());
    case Op::Erf: return approximator.erf(call.operand());
    case Op::Atan2: return approximator.atan2(call.left(), call.right());
    default: return call;
    }
}

}  // namespace pleat
