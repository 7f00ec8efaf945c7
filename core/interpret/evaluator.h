// Evaluates expressions again and again: each is flattened once into a list of steps.
#pragma once

#include "core/term/traverse.h"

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
    explicit Evaluator(Memory& memory) : memory_(memory) {}

    // Raises `Error` if an `index` overflows. May be entered again from `Memory`.
    Scalar value(Term expression, int lane = 0, size_t part = 0);
    int64_t index(Term expression, int lane = 0) { return value(expression, lane).bits; }
    Point point(Terms coordinates);

    // A value for each lane, or for each part of a tuple.
    std::vector<Scalar> values(Term expression);
    std::vector<Scalar>& variable(Term name) { return variables_[name]; }

private:
    struct Step {
        Term term;
        std::vector<uint32_t> operands;
        const std::vector<Scalar>* variable;
    };

    const std::vector<Step>& steps_of(Term expression);
    Scalar run(const std::vector<Step>& steps, const Step& step, size_t base, int lane,
               size_t part);

    Memory& memory_;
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
