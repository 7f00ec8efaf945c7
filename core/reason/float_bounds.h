// Symbolic bounds of a float, for a coordinate such as `i32(f32(x) * 0.5)`.
#pragma once

#include "core/reason/bounds.h"
#include "core/reason/float_range.h"

namespace pleat {

// Rounding never reverses an order, so the same operations on the ends give ends again. A factor
// that is known only at run time may be NaN or infinite, and a divisor 0. Bounds then come in two
// cases: tight ones for ordinary numbers, and ones that always hold.
class FloatBoundsFinder {
public:
    FloatBoundsFinder(Facts& facts, std::function<bool(Term)> varies,
                      std::function<Bounds(Term)> of_integer)
        : facts_(facts), varies_(std::move(varies)), of_integer_(std::move(of_integer)) {}

    // Of a cast from a float to an integer type other than `u64`, as `index` terms.
    Bounds of_cast(Term cast);

private:
    // Every value but NaN lies between the ends, which are never NaN, and both lie in the range.
    struct Enclosure {
        Term low;
        Term high;
        FloatRange range;
        bool is_far_from_zero = false;
    };
    enum class Role : bool { Operand, Divisor };

    static Bounds truncated(const Enclosure& value, Elem to);
    Enclosure of_operand(Term parent, size_t position);
    Enclosure supposed_ordinary(Term term, Role role);

    static Enclosure constant(Term model, FloatRange range);
    Enclosure of(Term term);
    Enclosure derive(Term term);
    Enclosure converted(Term cast);
    static Enclosure applied(Term term, const Enclosure& a, const Enclosure& b);

    Facts& facts_;
    std::function<bool(Term)> varies_;
    std::function<Bounds(Term)> of_integer_;
    TermMap<Enclosure> known_;
    Term supposed_;  // What the enclosures rest on. Null if they may rest on nothing.
};

}  // namespace pleat
