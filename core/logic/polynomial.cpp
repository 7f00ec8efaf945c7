#include "core/logic/polynomial.h"

#include <algorithm>

namespace pleat {
namespace {

const auto& leading(const std::map<Monomial, BigInt>& terms) {
    return *std::max_element(terms.begin(), terms.end(), [](const auto& a, const auto& b) {
        return a.first.size() < b.first.size();
    });
}

}  // namespace

Polynomial Polynomial::unknown(int number) {
    Polynomial result;
    result.add({number}, 1);
    return result;
}

size_t Polynomial::degree() const {
    return terms_.empty() ? 0 : leading(terms_).first.size();
}

void Polynomial::add(const Monomial& monomial, const BigInt& coefficient) {
    if ((terms_[monomial] += coefficient) == 0) terms_.erase(monomial);
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
    Polynomial sum = *this;
    for (const auto& [monomial, coefficient] : other.terms_) sum.add(monomial, coefficient);
    return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
    Polynomial product;
    for (const auto& [a, a_coefficient] : terms_) {
        for (const auto& [b, b_coefficient] : other.terms_) {
            Monomial merged;
            std::merge(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(merged));
            product.add(merged, a_coefficient * b_coefficient);
        }
    }
    return product;
}

Polynomial Polynomial::operator/(const Polynomial& divisor) const {
    Polynomial quotient;
    if (divisor.terms_.empty()) return quotient;
    const auto& [head, head_coefficient] = leading(divisor.terms_);
    for (Polynomial rest = *this; !rest.terms_.empty();) {
        const auto [monomial, coefficient] = leading(rest.terms_);
        if (!std::includes(monomial.begin(), monomial.end(), head.begin(), head.end()) ||
            coefficient % head_coefficient != 0) {
            rest.terms_.erase(monomial);
            continue;
        }
        Monomial others;
        std::set_difference(monomial.begin(), monomial.end(), head.begin(), head.end(),
                            std::back_inserter(others));
        Polynomial step;
        step.add(others, coefficient / head_coefficient);
        quotient = quotient + step;
        rest = rest - step * divisor;
    }
    return quotient;
}

Polynomial Polynomial::with(int unknown, const Polynomial& value) const {
    Polynomial result;
    for (const auto& [monomial, coefficient] : terms_) {
        Polynomial product = coefficient;
        for (const int factor : monomial)
            product = product * (factor == unknown ? value : Polynomial::unknown(factor));
        result = result + product;
    }
    return result;
}

}  // namespace pleat
