#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "core/logic/abstractions.h"
#include "core/logic/polynomial.h"

namespace pleat {
namespace {

using z3::expr;
using z3::implies;

constexpr size_t most_monomials = 100;
// Laws about pairs grow as the square of this.
constexpr size_t most_products = 24;

unsigned width_of(const expr& word) {
    return word.get_sort().bv_size();
}
bool is_arithmetic(const expr& e) {
    const Z3_decl_kind kind = kind_of(e);
    return kind == Z3_OP_BADD || kind == Z3_OP_BSUB || kind == Z3_OP_BNEG || kind == Z3_OP_BMUL;
}
// A cast between types of one width takes all the bits.
bool is_identity(const expr& e) {
    return kind_of(e) == Z3_OP_EXTRACT && width_of(e) == width_of(e.arg(0));
}
expr is_odd(const expr& word) {
    return word.extract(0, 0) == word.ctx().bv_val(1, 1);
}
expr lowest_one(const expr& word) {
    return word & -word;
}
expr magnitude(const expr& word) {
    return kind_of(word) == Z3_OP_BNEG ? magnitude(word.arg(0)) : z3::ite(word < 0, -word, word);
}
// Two negations in a row are dear to see through bit by bit.
expr negated(const expr& word, int depth = 2) {
    if (kind_of(word) == Z3_OP_BNEG) return word.arg(0);
    if (!word.is_ite() || depth == 0) return -word;
    return z3::ite(word.arg(0), negated(word.arg(1), depth - 1), negated(word.arg(2), depth - 1));
}

// With each coefficient the smallest that is the same in a word of that width.
Polynomial wrapped(const Polynomial& p, unsigned width) {
    const BigInt modulus = BigInt(1) << width;
    Polynomial result;
    for (const auto& [monomial, coefficient] : p.terms()) {
        const BigInt rest = (coefficient % modulus + modulus) % modulus;
        result.add(monomial, rest * 2 > modulus ? rest - modulus : rest);
    }
    return result;
}

// Newton's iteration doubles the number of right bits at each step.
BigInt inverse(const BigInt& odd, unsigned width) {
    BigInt result = 1;
    for (unsigned right_bits = 1; right_bits < width; right_bits *= 2)
        result = result * (2 - odd * result) % (BigInt(1) << width);
    return result;
}

// The largest odd number that divides each coefficient but the constant.
BigInt odd_content(const Polynomial& p) {
    BigInt content = 0;
    for (const auto& [monomial, coefficient] : p.terms()) {
        if (!monomial.empty()) content = gcd(content, abs(coefficient));
    }
    return content >> lsb(content);
}

class Algebra {
public:
    Algebra(const expr& formula, Laws laws) : z3_(formula.ctx()), kept_(laws), laws_(z3_) {
        laws_.push_back(rewritten(formula));
        for (const expr& shift : shifts_) relate_to_power(shift);
        const size_t written =
            kept_ == Laws::Congruence ? 0 : std::min(products_.size(), most_products);
        for (size_t i = 0; i < written; i++) {
            for (size_t j = 0; j < i; j++) relate_multiples(products_[i], products_[j]);
        }
        for (size_t i = 0; i < std::min(products_.size(), most_products); i++) {
            for (size_t j = 0; j < i; j++) equate(products_[i], products_[j]);
        }
    }

    expr formula() const { return z3::mk_and(laws_); }

private:
    struct Product {
        std::array<expr, 2> factors;
        expr value;
    };
    struct WordDivision {
        expr dividend;
        expr divisor;
        expr quotient;
        expr remainder;
    };
    // Only to see that an equation always holds are shifts and complements read as arithmetic.
    enum class Reading : bool { Plain, Thorough };

    expr unknown(const expr& model) {
        return z3_.constant(("word!" + std::to_string(unknowns_++)).c_str(), model.get_sort());
    }

    expr rewritten(const expr& e) {
        if (const auto found = rewritten_.find(e.id()); found != rewritten_.end())
            return found->second;
        return rewritten_.emplace(e.id(), rewritten_anew(e)).first->second;
    }

    expr rewritten_anew(const expr& e) {
        if (is_identity(e)) return rewritten(e.arg(0));
        if (is_arithmetic(e)) return linear(polynomial(e, Reading::Plain), width_of(e));
        switch (kind_of(e)) {
        case Z3_OP_BUDIV:
        case Z3_OP_BUREM:
        case Z3_OP_BSDIV:
        case Z3_OP_BSREM: return divided(e);
        case Z3_OP_BSHL:
        case Z3_OP_BLSHR:
            return shifts_.emplace_back(e.decl()(rewritten(e.arg(0)), rewritten(e.arg(1))));
        default:
            if (e.is_eq() && e.arg(0).is_bv()) return equation(e.arg(0), e.arg(1));
            return with_each_operand(e, [&](const expr& each) { return rewritten(each); });
        }
    }

    expr equation(const expr& a, const expr& b) {
        const unsigned width = width_of(a);
        const auto difference = [&](Reading reading) {
            return wrapped(polynomial(a, reading) - polynomial(b, reading), width);
        };
        for (const Reading reading : {Reading::Thorough, Reading::Plain}) {
            if (const Polynomial p = difference(reading); p.degree() == 0)
                return z3_.bool_val(p.terms().empty());
        }
        expr plain = rewritten(a) == rewritten(b);
        if (kept_ == Laws::Congruence || (!is_arithmetic(a) && !is_arithmetic(b))) return plain;
        const Polynomial zero = difference(Reading::Plain);
        std::array<Polynomial, 2> sides;
        const Polynomial cancelled = wrapped(zero * inverse(odd_content(zero), width), width);
        for (const auto& [monomial, coefficient] : cancelled.terms())
            sides[coefficient < 0 ? 1 : 0].add(monomial, abs(coefficient));
        laws_.push_back(plain == (linear(sides[0], width) == linear(sides[1], width)));
        return plain;
    }

    Polynomial atom(const expr& word) {
        const auto found =
            std::ranges::find_if(atoms_, [&](const expr& each) { return z3::eq(each, word); });
        const auto number = static_cast<int>(found - atoms_.begin());
        if (found == atoms_.end()) atoms_.push_back(word);
        return Polynomial::unknown(number);
    }

    Polynomial polynomial(const expr& e, Reading reading) {
        const std::pair key(e.id(), reading);
        if (!polynomials_.contains(key))
            polynomials_[key] = wrapped(polynomial_anew(e, reading), width_of(e));
        return polynomials_[key];
    }

    Polynomial polynomial_anew(const expr& e, Reading reading) {
        if (std::string digits; e.is_numeral(digits)) return BigInt(digits);
        const auto operand = [&](unsigned i) { return polynomial(e.arg(i), reading); };
        const Z3_decl_kind kind = kind_of(e);
        if (is_identity(e)) return operand(0);
        if (kind == Z3_OP_BADD) return operand(0) + operand(1);
        if (kind == Z3_OP_BSUB) return operand(0) - operand(1);
        if (kind == Z3_OP_BNEG) return operand(0) * -1;
        if (kind == Z3_OP_BMUL) return times(operand(0), operand(1), width_of(e));
        if (reading == Reading::Thorough && kind == Z3_OP_BNOT) return operand(0) * -1 - 1;
        if (reading == Reading::Thorough && kind == Z3_OP_BSHL) {
            const expr power = z3::shl(z3_.bv_val(1, width_of(e)), rewritten(e.arg(1)));
            return operand(0) * (e.arg(1).is_numeral()
                                     ? Polynomial(BigInt(power.simplify().get_decimal_string(0)))
                                     : atom(power));
        }
        return atom(rewritten(e));
    }

    Polynomial times(const Polynomial& a, const Polynomial& b, unsigned width) {
        const bool multiplies_out = kept_ == Laws::Distributing && a.degree() + b.degree() <= 8 &&
                                    a.terms().size() * b.terms().size() <= most_monomials;
        if (multiplies_out || a.degree() == 0 || b.degree() == 0) return a * b;
        const auto factor = [&](const Polynomial& p) {
            return p.terms().size() == 1 && p.degree() <= 4 ? p : atom(linear(p, width));
        };
        return factor(a) * factor(b);
    }

    expr linear(const Polynomial& p, unsigned width) {
        expr total = z3_.bv_val(0, width);
        bool is_first = true;
        for (const auto& [monomial, coefficient] : p.terms()) {
            const expr size = z3_.bv_val(abs(coefficient).str().c_str(), width);
            const expr summand = monomial.empty()        ? size
                                 : abs(coefficient) == 1 ? value_of(monomial)
                                                         : size * value_of(monomial);
            if (is_first) total = coefficient < 0 ? negated(summand) : summand;
            if (!is_first) total = coefficient < 0 ? total - summand : total + summand;
            is_first = false;
        }
        return total;
    }

    expr value_of(const Monomial& monomial) {
        const auto factor = [&](size_t i) { return atoms_[monomial[i % monomial.size()]]; };
        expr value = factor(0);
        for (size_t i = 1; i < monomial.size(); i++) value = product(value, factor(i));
        for (size_t i = 1; monomial.size() == 3 && i < 3; i++)
            laws_.push_back(value == product(product(factor(i), factor(i + 1)), factor(i + 2)));
        return value;
    }

    expr product(const expr& a, const expr& b) {
        if (a.is_numeral() || b.is_numeral()) return a * b;
        for (const auto& [factors, value] : products_) {
            if ((z3::eq(factors[0], a) && z3::eq(factors[1], b)) ||
                (z3::eq(factors[0], b) && z3::eq(factors[1], a)))
                return value;
        }
        expr value = unknown(a);
        products_.push_back({{a, b}, value});
        if (kept_ == Laws::Congruence) return value;
        laws_.push_back(is_odd(value) == (is_odd(a) && is_odd(b)));
        for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
            laws_.push_back(implies(one == 0, value == 0) && implies(one == 1, value == other) &&
                            implies(one == -1, value == -other) &&
                            implies(is_odd(one), lowest_one(value) == lowest_one(other)));
        }
        return value;
    }

    // Of `c * x` and `c * y`. They are copies, since this adds to the products.
    // NOLINTNEXTLINE(performance-unnecessary-value-param)
    void relate_multiples(Product first, Product second) {
        for (const size_t i : {0, 1}) {
            for (const size_t j : {0, 1}) {
                if (!z3::eq(first.factors[i], second.factors[j])) continue;
                const expr x = first.factors[1 - i];
                const expr y = second.factors[1 - j];
                laws_.push_back(
                    implies(is_odd(first.factors[i]) && first.value == second.value, x == y));
                if (products_.size() + 2 <= most_products / 2)
                    laws_.push_back(product(first.value, y) == product(second.value, x));
            }
        }
    }

    void equate(const Product& first, const Product& second) {
        if (width_of(first.value) != width_of(second.value)) return;
        for (const size_t j : {0, 1}) {
            laws_.push_back(implies(
                first.factors[0] == second.factors[j] && first.factors[1] == second.factors[1 - j],
                first.value == second.value));
        }
    }

    // A product or a quotient of the same word is the shift, if it is by that power of two.
    void relate_to_power(const expr& shift) {
        const expr word = shift.arg(0);
        const expr power = z3::shl(z3_.bv_val(1, width_of(word)), shift.arg(1));
        for (const auto& [factors, value] : products_) {
            for (const size_t i : {0, 1}) {
                if (kind_of(shift) == Z3_OP_BSHL && z3::eq(factors[i], word))
                    laws_.push_back(implies(factors[1 - i] == power, value == shift));
            }
        }
        for (const auto& [a, b, q, r] : divisions_) {
            if (kind_of(shift) == Z3_OP_BLSHR && z3::eq(a, word))
                laws_.push_back(implies(b == power && b != 0, q == shift));
        }
    }

    // A signed division is that of the magnitudes, as SMT-LIB defines it.
    expr divided(const expr& e) {
        const expr a = rewritten(e.arg(0));
        const expr b = rewritten(e.arg(1));
        const Z3_decl_kind kind = kind_of(e);
        if (uint64_t known = 0; b.is_numeral_u64(known) && (known & (known - 1)) == 0)
            return e.decl()(a, b);
        if (kind == Z3_OP_BUDIV || kind == Z3_OP_BUREM) {
            const WordDivision whole = division(a, b);
            multiply_back(whole);
            return kind == Z3_OP_BUDIV ? whole.quotient : whole.remainder;
        }
        const WordDivision sizes = division(magnitude(a), magnitude(b));
        const expr quotient = z3::ite((a < 0) == (b < 0), sizes.quotient, -sizes.quotient);
        const expr remainder = z3::ite(a < 0, -sizes.remainder, sizes.remainder);
        multiply_back({a, b, quotient, remainder});
        return kind == Z3_OP_BSDIV ? quotient : remainder;
    }

    void multiply_back(const WordDivision& division) {
        const auto& [a, b, q, r] = division;
        if (kept_ != Laws::Congruence) laws_.push_back(a == product(q, b) + r);
    }

    void bound(const WordDivision& division) {
        const auto& [a, b, q, r] = division;
        laws_.push_back(z3::ite(b == 0, q == -1 && r == a, z3::ult(r, b) && z3::ule(q, a)));
        laws_.push_back(z3::ule(r, a) && z3::ult(a, b) == (q == 0));
        laws_.push_back(implies(z3::ule(b, a) && z3::ult(z3::lshr(a, 1), b), q == 1));
        laws_.push_back(implies((b & (b - 1)) == 0, r == (a & (b - 1))));
    }

    WordDivision division(const expr& a, const expr& b) {
        for (const WordDivision& other : divisions_) {
            if (z3::eq(other.dividend, a) && z3::eq(other.divisor, b)) return other;
        }
        const expr q = unknown(a);
        const expr r = unknown(a);
        if (kept_ != Laws::Congruence) bound({a, b, q, r});
        for (const WordDivision& other : divisions_) {
            if (width_of(other.dividend) != width_of(a)) continue;
            laws_.push_back(implies(other.dividend == a && other.divisor == b,
                                    other.quotient == q && other.remainder == r));
        }
        return divisions_.emplace_back(WordDivision{a, b, q, r});
    }

    z3::context& z3_;
    Laws kept_;
    z3::expr_vector laws_;
    int unknowns_ = 0;
    std::vector<expr> atoms_;
    std::vector<expr> shifts_;
    std::vector<Product> products_;
    std::vector<WordDivision> divisions_;
    std::map<unsigned, expr> rewritten_;
    std::map<std::pair<unsigned, Reading>, Polynomial> polynomials_;
};

}  // namespace

expr without_products(const expr& formula, Laws laws) {
    return Algebra(formula, laws).formula();
}

}  // namespace pleat
