#include "core/interpret/evaluator.h"

#include <utility>

#include "core/support/diagnostic.h"
#include "core/syntax/print.h"
#include "core/term/evaluate.h"

namespace pleat {

const std::vector<Evaluator::Step>& Evaluator::steps_of(Term expression) {
    const auto [entry, is_new] = steps_.try_emplace(expression);
    if (!is_new) return entry->second;
    TermMap<uint32_t> numbers;
    for (const Term term : post_order(expand_declared(expression),
                                      [](Term each) { return !each.type().is_array(); })) {
        Step step{term, {}, term.is(Op::Var) ? &variables_[term] : nullptr};
        for (const Term operand : term.operands()) {
            if (!operand.type().is_array()) step.operands.push_back(numbers.at(operand));
        }
        numbers[term] = static_cast<uint32_t>(entry->second.size());
        entry->second.push_back(std::move(step));
    }
    return entry->second;
}

// A tuple has no value of its own: whoever wants a part runs its step again, for that part.
Scalar Evaluator::run(const std::vector<Step>& steps, const Step& step, size_t base, int lane,
                      size_t part) {
    const Term term = step.term;
    const auto operand = [&](size_t i) { return stack_[base + step.operands[i]]; };
    std::optional<Scalar> result;
    switch (term.op()) {
    case Op::Const: return term.value();
    case Op::Undef: return {term.elem(), 0};
    case Op::Var: return step.variable->at(term.type().is_vector() ? lane : part);
    case Op::Broadcast: return operand(0);
    case Op::Tuple: return operand(part);
    case Op::Part: return run(steps, steps[step.operands[0]], base, lane, term.payload());
    case Op::Load:
        return operand(1).bits != 0 ? memory_.load(term[0], operand(0).bits)
                                    : Scalar{term.elem(), 0};
    case Op::Read: {
        Point point(step.operands.size());
        for (size_t i = 0; i < point.size(); i++) point[i] = operand(i).bits;
        return memory_.read(term[0], point, part);
    }
    case Op::Ramp:
        result = apply(Op::Mul, operand(1), Scalar::wrapped(term.elem(), lane));
        if (result) result = apply(Op::Add, operand(0), *result);
        break;
    default:
        operands_.resize(step.operands.size());
        for (size_t i = 0; i < operands_.size(); i++) operands_[i] = operand(i);
        result = compute(term.op(), term.elem(), operands_);
    }
    if (!result) throw Error("an index overflows in " + expression_text(term));
    return *result;
}

Scalar Evaluator::value(Term expression, int lane, size_t part) {
    const std::vector<Step>& steps = steps_of(expression);
    const size_t base = stack_.size();
    for (const Step& step : steps) {
        const bool is_last = &step == &steps.back();
        const Scalar result = step.term.elem() == Elem::Tuple && !is_last
                                  ? Scalar()
                                  : run(steps, step, base, lane, is_last ? part : 0);
        stack_.push_back(result);
    }
    const Scalar result = stack_.back();
    stack_.resize(base);
    return result;
}

Point Evaluator::point(Terms coordinates) {
    Point point(coordinates.size());
    for (size_t i = 0; i < point.size(); i++) point[i] = index(coordinates[i]);
    return point;
}

std::vector<Scalar> Evaluator::values(Term expression) {
    const bool is_tuple = expression.elem() == Elem::Tuple;
    std::vector<Scalar> all(is_tuple ? expression.context().parts(expression.type()).size()
                                     : expression.type().lanes);
    for (size_t i = 0; i < all.size(); i++) {
        all[i] = expression.is(Op::Tuple) ? value(expression[i])
                                          : (is_tuple ? value(expression, 0, i)
                                                      : value(expression, static_cast<int>(i)));
    }
    return all;
}

Bindings::~Bindings() {
    for (auto saved = saved_.rbegin(); saved != saved_.rend(); ++saved)
        *saved->first = std::move(saved->second);
}

std::vector<Scalar>& Bindings::bind(Term variable, std::vector<Scalar> values) {
    std::vector<Scalar>& slot = evaluator_.variable(variable);
    saved_.emplace_back(&slot, std::exchange(slot, std::move(values)));
    return slot;
}

void for_each_point(const Point& begin, const Point& end,
                    const std::function<void(const Point&)>& visit) {
    for (size_t d = 0; d < begin.size(); d++) {
        if (end[d] <= begin[d]) return;
    }
    for (Point point = begin;;) {
        visit(point);
        size_t d = point.size();
        for (; d > 0 && ++point[d - 1] == end[d - 1]; d--) point[d - 1] = begin[d - 1];
        if (d == 0) return;
    }
}

}  // namespace pleat
