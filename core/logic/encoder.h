// The meaning of scalar terms in Z3's theories.
#pragma once

#include <z3++.h>

#include "core/term/traverse.h"

namespace pleat {

enum class SizedAs : bool {
    BitVectors,
    Integers,  // With explicit wrapping. A bit operation becomes an unknown function.
};

// Of integers, by what is no constant. The quotient is an unknown.
struct Division {
    z3::expr dividend;
    z3::expr divisor;
    z3::expr quotient;
};

class Encoder {
public:
    Encoder(z3::context& z3, SizedAs sized_as) : z3_(z3), sized_as_(sized_as), definitions_(z3) {}

    // An array is an unknown function of its coordinates.
    z3::expr encode(Term term);

    // What defines the unknowns that `encode` introduced. It never constrains the variables.
    const z3::expr_vector& definitions() const { return definitions_; }
    const std::vector<Division>& divisions() const { return divisions_; }

    // Empty if the model's value is an `index` beyond 64 bits.
    std::optional<Scalar> value_in(const z3::model& model, Term variable);
    z3::expr constant(Scalar value);

private:
    bool is_integer(Elem elem) const {
        return elem == Elem::Index || (sized_as_ == SizedAs::Integers && sized_ints.has(elem));
    }
    z3::sort sort_of(Elem elem);
    z3::expr number(Wide value);
    z3::expr in_range(const z3::expr& value, Elem elem);
    z3::expr unknown(Term term, const std::vector<z3::expr>& operands);

    z3::expr encode_node(Term term);
    z3::expr exact(Term term);
    z3::expr wrapped(const z3::expr& value, Elem elem);
    z3::expr quotient(const z3::expr& a, const z3::expr& b);
    z3::expr truncated_quotient(const z3::expr& a, const z3::expr& b);
    z3::expr on_integers(Term term, const z3::expr& a, const z3::expr& b);
    z3::expr on_integer_bits(Term term, const z3::expr& a, const z3::expr& b);
    z3::expr on_bit_vectors(Op op, Elem elem, const z3::expr& a, const z3::expr& b);
    z3::expr on_floats(Term term, const z3::expr& a, const z3::expr& b);
    z3::expr converted(Term cast);
    z3::expr reinterpreted(Term term);
    z3::expr saturated(const z3::expr& value, Elem from, Elem to);

    z3::context& z3_;
    SizedAs sized_as_;
    // As integers, sums and products are left unwrapped until something needs their exact value.
    TermMap<z3::expr> encoded_;
    TermMap<z3::expr> exact_;
    std::unordered_map<uint64_t, z3::expr> quotients_;
    std::unordered_map<uint64_t, z3::expr> truncated_quotients_;
    z3::expr_vector definitions_;
    std::vector<Division> divisions_;
    z3::expr_vector divided_{z3_};  // Keeps alive the operands whose ids key the quotients.
    int unknowns_ = 0;
};

}  // namespace pleat
