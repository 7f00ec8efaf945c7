// Polynomials with exact integer coefficients, over numbered unknowns.
#pragma once

#include <boost/multiprecision/cpp_int.hpp>

#include <map>
#include <vector>

namespace pleat {

using BigInt = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                             boost::multiprecision::et_off>;

// The unknowns of a product, in order, with repeats.
using Monomial = std::vector<int>;

class Polynomial {
public:
    Polynomial() = default;
    Polynomial(const BigInt& constant) { add({}, constant); }
    Polynomial(int constant) : Polynomial(BigInt(constant)) {}
    static Polynomial unknown(int number);

    const std::map<Monomial, BigInt>& terms() const { return terms_; }
    size_t degree() const;
    void add(const Monomial& monomial, const BigInt& coefficient);

    Polynomial operator+(const Polynomial& other) const;
    Polynomial operator-(const Polynomial& other) const { return *this + other * -1; }
    Polynomial operator*(const Polynomial& other) const;
    // What is left over is dropped.
    Polynomial operator/(const Polynomial& divisor) const;
    Polynomial with(int unknown, const Polynomial& value) const;

    bool operator==(const Polynomial& other) const { return terms_ == other.terms_; }
    bool operator<(const Polynomial& other) const { return terms_ < other.terms_; }

private:
    std::map<Monomial, BigInt> terms_;
};

}  // namespace pleat
