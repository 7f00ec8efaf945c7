// The weight of a side of a rule, as a polynomial in the weights of its variables and in parameters
// that are still to be chosen.
#pragma once

#include "core/logic/polynomial.h"
#include "rulegen/terminate/weight_order.h"

namespace pleat {

enum class Family : uint8_t {
    Linear,
    Steep,      // Linear, with room for rules that copy an operand many times.
    Scaled,     // A coefficient other than 1 doubles the weight.
    Nonlinear,  // The weights of operands may multiply.
};

class Weights {
public:
    Weights(Family family, Collect collect) : family_(family), collect_(collect) {}

    // Polynomials in the parameters. If none is negative the rewrite gains no weight, and if the
    // first is also positive it loses some.
    std::vector<Polynomial> margins(const Rewrite& rewrite);

    // Parameter `i` runs from 0 to `2^bits[i] - 1`, and none of the conditions may be negative.
    std::vector<int> bits;
    std::vector<Polynomial> conditions;

private:
    enum class Side : bool { Pattern, Replacement };

    Polynomial parameter(const std::string& name, int width);
    Polynomial constant_weight();
    Polynomial variable(Term term);
    Polynomial constant(Term term, bool is_summand);
    Polynomial weight(Term term);
    Polynomial sum(Term term);
    Polynomial joined(Op op, const Polynomial& a, const Polynomial& b);
    Polynomial application(Term term);
    bool can_fire_with(Term variable, int64_t value) const;

    Family family_;
    Collect collect_;
    std::map<std::string, int> parameters_;
    const Rewrite* rewrite_ = nullptr;
    Side side_ = Side::Pattern;
    std::map<Symbol, Polynomial> variables_;
};

}  // namespace pleat
