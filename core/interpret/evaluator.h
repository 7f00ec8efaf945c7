// Evaluates expressions again and again: each is flattened once into a list of steps.
#pragma once

#include "core/interpret/large_indices.h"
#include "core/term/traverse.h"
#include "core/term/views.h"

namespace pleat {

using Point = std::vector<int64_t>;

class Memory {
public:
    virtual ~Memory() = default;
    virtual Scalar read(Term array, const Point& point, size_t part) = 0;
    virtual Scalar load(Term array, int64_t position) = 0;
};

class Evaluator {
public:
    // Arithmetic on an `index` overflows if its result needs more than so many bits.
    explicit Evaluator(Memory& memory, int index_bits = 64)
        : memory_(memory), index_bits_(index_bits) {}

    // Raises `Error` if an `index` overflows, or if 64 bits do not hold the result. May be entered
    // again from `Memory`.
    Scalar value(Term expression, int lane = 0, size_t part = 0) {
        return held(exact_value(expression, lane, part), expression);
    }
    int64_t index(Term expression, int lane = 0) { return value(expression, lane).bits; }
    Point point(Terms coordinates);

    // A value for each lane, or for each part of a tuple.
    std::vector<Scalar> values(Term expression);
    // The same, but an `index` may be large. Such a value can be given to a variable.
    std::vector<Scalar> exact_values(Term expression);
    static Scalar held(Scalar value, Term expression);

    // Nothing need hold a count under zero, which counts as zero, or the ends of an empty range.
    int64_t count(Term expression) { return index(max(expression, 0)); }
    std::pair<int64_t, int64_t> ends(Range range);

    std::vector<Scalar>& variable(Term name) { return variables_[name]; }

private:
    struct Step {
        Term term;
        std::vector<uint32_t> operands;
        const std::vector<Scalar>* variable;
    };

    Scalar exact_value(Term expression, int lane, size_t part);
    Scalar computed(Term term, Op op, std::span<const Scalar> operands);
    const std::vector<Step>& steps_of(Term expression);
    Scalar run(const std::vector<Step>& steps, const Step& step, size_t base, int lane,
               size_t part);

    Memory& memory_;
    int index_bits_;
    LargeIndices large_;
    TermMap<std::vector<Scalar>> variables_;
    TermMap<std::vector<Step>> steps_;
    std::vector<Scalar> stack_;
    std::vector<Scalar> operands_;
};

// Gives variables other values while it lives.
class Bindings {
public:
    explicit Bindings(Evaluator& evaluator) : evaluator_(evaluator) {}
    ~Bindings();
    Bindings(const Bindings&) = delete;
    Bindings& operator=(const Bindings&) = delete;

    std::vector<Scalar>& bind(Term variable, std::vector<Scalar> values);
    std::vector<Scalar>& bind(Term variable, int64_t index) {
        return bind(variable, {Scalar{Elem::Index, index}});
    }

private:
    Evaluator& evaluator_;
    std::vector<std::pair<std::vector<Scalar>*, std::vector<Scalar>>> saved_;
};

// Calls `visit` with each point of the box, in the order of memory.
void for_each_point(const Point& begin, const Point& end,
                    const std::function<void(const Point&)>& visit);

}  // namespace pleat
