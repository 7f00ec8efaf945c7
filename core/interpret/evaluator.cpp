#include "core/interpret/evaluator.h"

#include <algorithm>
#include <utility>

#include "core/support/diagnostic.h"
#include "core/syntax/print.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

[[noreturn]] void overflows(Term term) {
    throw Error("an index overflows in " + expression_text(term));
}

}  // namespace

Scalar Evaluator::held(Scalar value, Term expression) {
    if (is_large(value)) overflows(expression);
    return value;
}

Scalar Evaluator::computed(Term term, Op op, std::span<const Scalar> operands) {
    const bool is_small = op == Op::Select || std::ranges::none_of(operands, is_large);
    std::optional<Scalar> result = is_small ? compute(op, term.elem(), operands) : std::nullopt;
    if (!result && index_bits_ > 64) result = large_.compute(op, term.elem(), operands);
    if (!result) overflows(term);
    const bool is_limited =
        index_bits_ < 64 && term.elem() == Elem::Index && info(op).has(trait::Overflows);
    if (is_limited && result->bits >> (index_bits_ - 1) != result->bits >> 63) overflows(term);
    return *result;
}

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
    switch (term.op()) {
    case Op::Const: return term.value();
    case Op::Undef: return {term.elem(), 0};
    case Op::Var: return step.variable->at(term.type().is_vector() ? lane : part);
    case Op::Broadcast: return operand(0);
    case Op::Tuple: return operand(part);
    case Op::Part: return run(steps, steps[step.operands[0]], base, lane, term.payload());
    case Op::Load:
        return operand(1).bits != 0 ? memory_.load(array_of(term), held(operand(0), term).bits)
                                    : Scalar{term.elem(), 0};
    case Op::Read: {
        Point point(step.operands.size());
        for (size_t i = 0; i < point.size(); i++) point[i] = held(operand(i), term).bits;
        return memory_.read(array_of(term), point, part);
    }
    case Op::Ramp: {
        const Scalar offset =
            computed(term, Op::Mul, std::array{operand(1), Scalar::wrapped(term.elem(), lane)});
        return computed(term, Op::Add, std::array{operand(0), offset});
    }
    default:
        operands_.resize(step.operands.size());
        for (size_t i = 0; i < operands_.size(); i++) operands_[i] = operand(i);
        return computed(term, term.op(), operands_);
    }
}

Scalar Evaluator::exact_value(Term expression, int lane, size_t part) {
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

std::pair<int64_t, int64_t> Evaluator::ends(Range range) {
    const std::array ends{exact_value(range.begin, 0, 0), exact_value(range.end, 0, 0)};
    if (std::ranges::any_of(ends, is_large) && value(range.begin < range.end).bits == 0) return {};
    return {held(ends.front(), range.begin).bits, held(ends.back(), range.end).bits};
}

std::vector<Scalar> Evaluator::values(Term expression) {
    std::vector<Scalar> all = exact_values(expression);
    for (const Scalar each : all) held(each, expression);
    return all;
}

std::vector<Scalar> Evaluator::exact_values(Term expression) {
    const bool is_tuple = expression.elem() == Elem::Tuple;
    std::vector<Scalar> all(is_tuple ? expression.context().parts(expression.type()).size()
                                     : expression.type().lanes);
    for (size_t i = 0; i < all.size(); i++) {
        all[i] =
            expression.is(Op::Tuple)
                ? exact_value(expression[i], 0, 0)
                : exact_value(expression, is_tuple ? 0 : static_cast<int>(i), is_tuple ? i : 0);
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
