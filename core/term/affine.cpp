#include "core/term/affine.h"

#include <algorithm>
#include <numeric>

#include "core/term/build.h"
#include "core/term/canonical.h"

namespace pleat {
namespace {

// Within this no product of two numbers overflows. A move that would pass it is not made.
constexpr int64_t largest = INT32_MAX;
constexpr size_t most_offsets = 3;

bool is_small(int64_t number) {
    return -largest <= number && number <= largest;
}

bool is_choice(Term atom) {
    return atom.is(Op::Min) || atom.is(Op::Max) || atom.is(Op::Select);
}
bool is_quotient(Term atom) {
    return atom.is(Op::Div) || atom.is(Op::TDiv);
}
bool is_remainder(Term atom) {
    return atom.is(Op::Mod) || atom.is(Op::TRem);
}

// The operands that are numbers.
Terms values_of(Term atom) {
    return atom.operands().subspan(atom.is(Op::Select) ? 1 : 0);
}

// That of a Euclidean quotient or remainder, if it is a positive constant. Otherwise 0.
int64_t constant_divisor(Term atom) {
    const bool has_one = (atom.is(Op::Div) || atom.is(Op::Mod)) && atom.right().is(Op::Const);
    return has_one ? std::max<int64_t>(atom.right().payload(), 0) : 0;
}

int64_t offset_of(const Term& sum) {
    const Terms summands = list_operands(Op::Add, sum);
    return !summands.empty() && summands.back().is(Op::Const) ? summands.back().payload() : 0;
}

// The greatest common divisor of all the coefficients and constants.
int64_t content_of(Terms sums) {
    int64_t common = 0;
    for (const Term& sum : sums) {
        for (const Term each : list_operands(Op::Add, sum))
            common = std::gcd(common, summand_of(each).coefficient);
    }
    return common;
}

bool has_small_numbers(const Affine& form) {
    const auto is_small_sum = [](const Term& sum) {
        return std::ranges::all_of(list_operands(Op::Add, sum), [](Term each) {
            return is_small(summand_of(each).coefficient);
        });
    };
    return is_small(form.coefficient) && is_small(form.offset) &&
           std::ranges::all_of(values_of(form.atom), is_small_sum);
}

// `sum * times / over + plus`, where the division is exact.
Term mapped(const Term& sum, int64_t times, int64_t over, int64_t plus = 0) {
    std::vector<Summand> summands{{Term(), plus}};
    for (const Term each : list_operands(Op::Add, sum)) {
        const auto [atom, coefficient] = summand_of(each);
        summands.push_back({atom, coefficient * times / over});
    }
    return Canonicaliser(sum.context()).sum(sum.type(), summands);
}

Term mapped_choice(Term choice, int64_t times, int64_t over, int64_t plus = 0) {
    std::vector<Term> operands(choice.operands().begin(), values_of(choice).begin());
    for (const Term value : values_of(choice)) operands.push_back(mapped(value, times, over, plus));
    const bool flips = times < 0 && !choice.is(Op::Select);
    const Op op = flips ? (choice.is(Op::Min) ? Op::Max : Op::Min) : choice.op();
    if (commutes(op)) std::ranges::sort(operands, precedes);
    return make(op, operands);
}

class Forms {
public:
    explicit Forms(Affine start) { add(start); }

    // Adds what the move makes of each form so far.
    void extend(void (Forms::*move)(Affine)) {
        const std::vector<Affine> so_far = all_;
        for (const Affine& each : so_far) (this->*move)(each);
    }
    std::vector<Affine> take() { return std::move(all_); }

    void take_offsets_out(Affine form) {
        const Term atom = form.atom;
        if (const int64_t divisor = constant_divisor(atom); divisor != 0 && atom.is(Op::Div))
            return shift(form, -floor_div(offset_of(atom.left()), divisor));
        if (!is_choice(atom)) return;
        for (const Term value :
             values_of(atom).first(std::min(values_of(atom).size(), most_offsets)))
            shift(form, -offset_of(value));
    }

    void put_offset_in(Affine form) {
        if (form.offset % form.coefficient == 0) shift(form, form.offset / form.coefficient);
    }

    void move_factors(Affine form) {
        const auto [atom, coefficient, offset] = form;
        if (is_quotient(atom)) return cancel(form);
        if (atom.is(Op::Mul)) {
            for (const bool is_left : {true, false}) {
                const Term own = is_left ? atom.left() : atom.right();
                const Term other = is_left ? atom.right() : atom.left();
                if (!own.is(Op::Add)) continue;
                const int64_t common = content_of({&own, 1});
                add({mapped(own, coefficient, 1) * other, 1, offset});
                add({mapped(own, 1, common) * other, coefficient * common, offset});
            }
        }
        if (!is_choice(atom) && !is_remainder(atom)) return;
        // A remainder is scaled as a choice is, through both of its operands.
        const int64_t size = std::abs(coefficient);
        if (size > 1) add({mapped_choice(atom, size, 1), coefficient / size, offset});
        if (const int64_t common = content_of(values_of(atom)); common > 1)
            add({mapped_choice(atom, 1, common), coefficient * common, offset});
    }

    void negate(Affine form) {
        const auto [atom, coefficient, offset] = form;
        const auto with_left = [&](Term left) {
            return make(form.atom.op(), {left, form.atom.right()});
        };
        const int64_t divisor = constant_divisor(atom);
        if (is_choice(atom)) {
            add({mapped_choice(atom, -1, 1), -coefficient, offset});
        } else if (atom.is(Op::TDiv) || atom.is(Op::TRem) ||
                   (atom.is(Op::Mul) && atom.left().is(Op::Add))) {
            add({with_left(mapped(atom.left(), -1, 1)), -coefficient, offset});
        } else if (atom.is(Op::Mul) && atom.right().is(Op::Add)) {
            add({atom.left() * mapped(atom.right(), -1, 1), -coefficient, offset});
        } else if (divisor != 0 && atom.is(Op::Div)) {
            add({with_left(mapped(atom.left(), -1, 1, divisor - 1)), -coefficient, offset});
        } else if (divisor != 0) {
            // Modulo 2 a sign makes no difference.
            const int64_t sign = divisor == 2 ? 1 : -1;
            const int64_t own = offset_of(atom.left());
            add({with_left(mapped(atom.left(), sign, 1, floor_mod(-own - 1, divisor) - own * sign)),
                 -coefficient, offset + coefficient * (divisor - 1)});
        }
    }

private:
    void add(Affine form) {
        if (has_small_numbers(form) && std::ranges::count(all_, form) == 0) all_.push_back(form);
    }

    // Makes the atom greater by so much.
    void shift(Affine form, int64_t by) {
        const auto [atom, coefficient, offset] = form;
        if (by == 0) return;
        if (is_choice(atom))
            add({mapped_choice(atom, 1, 1, by), coefficient, offset - by * coefficient});
        if (const int64_t divisor = constant_divisor(atom); divisor != 0 && atom.is(Op::Div))
            add({mapped(atom.left(), 1, 1, by * divisor) / divisor, coefficient,
                 offset - by * coefficient});
    }

    // By a constant divisor, what a factor leaves of the dividend's offset never adds up to one.
    void cancel(Affine form) {
        const Term atom = form.atom;
        Term dividend = atom.left();
        const int64_t own = constant_divisor(atom) != 0 ? offset_of(dividend) : 0;
        dividend = mapped(dividend, 1, 1, -own);
        const int64_t common = content_of(std::array{dividend, atom.right()});
        if (common < 2) return;
        add({make(atom.op(), {mapped(dividend, 1, common, floor_div(own, common)),
                              mapped(atom.right(), 1, common)}),
             form.coefficient, form.offset});
    }

    std::vector<Affine> all_;
};

}  // namespace

std::vector<Affine> equal_forms(Affine form) {
    const Term atom = form.atom;
    if (!is_choice(atom) && !is_quotient(atom) && !is_remainder(atom) && !atom.is(Op::Mul))
        return {};
    Forms forms(form);
    for (const auto move :
         {&Forms::take_offsets_out, &Forms::move_factors, &Forms::negate, &Forms::put_offset_in})
        forms.extend(move);
    std::vector<Affine> all = forms.take();
    std::erase(all, form);
    return all;
}

}  // namespace pleat
