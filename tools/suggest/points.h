// Sample points, and terms compiled to be evaluated at many of them.
#pragma once

#include <random>

#include "core/logic/solver.h"

namespace pleat {

// The values of some variables, in their order.
using Point = std::vector<Scalar>;

// A term over scalars whose every operator is lanewise.
class Formula {
public:
    Formula(Term term, Terms variables);

    // Empty if an `index` overflows.
    std::optional<Scalar> operator()(std::span<const Scalar> point) const;
    bool holds(std::span<const Scalar> point) const {
        return (*this)(point) == Scalar::truth(true);
    }

private:
    struct Instruction {
        Op op;
        Elem result;
        uint8_t arity;
        std::array<uint32_t, 3> operands;
        uint32_t target;
    };

    std::vector<Instruction> code_;
    mutable std::vector<Scalar> registers_;  // The variables come first.
    uint32_t result_ = 0;
};

// A number below `count`. Unlike a standard distribution, it is the same with every library.
inline size_t pick(std::mt19937_64& random, size_t count) {
    return random() % count;
}

// Up to `count` different points at which the fact holds: small ones, ones near the literals of
// `about`, and the ends of each variable's range.
std::vector<Point> sample_points(Terms variables, Term about, Term fact, size_t count);

Point point_of(const Assignment& values, Terms variables);

}  // namespace pleat
