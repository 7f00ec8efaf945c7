#include "rulegen/prove/trials.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/arrays.h"
#include "core/logic/counterexample.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

template <typename T>
void add_once(std::vector<T>& all, T item) {
    if (std::ranges::count(all, item) == 0) all.push_back(item);
}

bool narrows_an_index(Term term) {
    return term.is(Op::Cast) && term.operand().elem() == Elem::Index && term.elem() != Elem::Bool;
}

bool adds_up(Term term) {
    constexpr OpMask sums = bit(Op::Add) | bit(Op::Sub) | bit(Op::Mul);
    return (term.is(Op::Reduce) || term.is(Op::Scan) || term.is(Op::Hist)) &&
           term.operands().front().contains(sums);
}

// Whether the operator could tell a count that has wrapped from one that has not.
bool sees_wrapping(Term term) {
    if (term.is(Op::Cast)) {
        const Elem from = term.operand().elem();
        return !sized_ints.has(term.elem()) || bit_width(term.elem()) > bit_width(from);
    }
    return is_lanewise(term.op()) && !term.is(Op::Add) && !term.is(Op::Sub) && !term.is(Op::Mul) &&
           !term.is(Op::Neg) && !term.is(Op::Select);
}

// Reads, lengths and totals become variables.
Term as_arithmetic(Term term) {
    if (term.is(Op::Const) || term.is(Op::Var)) return term;
    if (!is_lanewise(term.op()))
        return term.context().variable(fmt::format("opaque'{}", term.hash()), term.elem());
    std::vector<Term> operands(term.arity());
    std::ranges::transform(term.operands(), operands.begin(), as_arithmetic);
    return with_operands(term, operands);
}

}  // namespace

Thresholds::Thresholds(const RuleInstance& instance, Solver& solver) {
    const Term all =
        plain(list(instance.pattern.context(),
                   std::array{instance.pattern, instance.replacement, instance.guard}));
    for (const Term each : post_order(all)) {
        if (each.type().is_vector()) continue;
        if (is_lanewise(each.op()) || each.is(Op::Const)) {
            if (const Term folded = canonicalised(as_arithmetic(each)); folded.is(Op::Const))
                add(folded.value());
        }
        if (is_comparison(each.op()) || each.is(Op::Min) || each.is(Op::Max))
            add_turning_point(eq(each.left(), each.right()), solver);
        if ((each.is(Op::Div) || each.is(Op::TDiv)) && each.elem() == Elem::Index)
            add_turning_point(eq(each, 1), solver);
        if (each.is(Op::Select)) add_turning_point(Select::of(each).condition, solver);
        if (narrows_an_index(each) && sized_ints.has(each.elem())) {
            for (const Wide end : {lowest(each.elem()), highest(each.elem())})
                add_once(values, Scalar::wrapped(Elem::Index, end));
        }
        if (sees_wrapping(each)) {
            for (const Term operand : each.operands()) add_ends_of_counts(operand);
        }
        // Beyond its significand, a float stops counting.
        if (adds_up(each) && floats.has(each.elem()) &&
            std::ranges::any_of(post_order(all), narrows_an_index))
            are_in_reach = false;
    }
}

void Thresholds::add(Scalar value) {
    if (value.elem == Elem::Bool) return;
    add_once(values, value);
    if (floats.has(value.elem)) return;
    // Any integer may be compared with a size, but most large ones that are not an `index` are not.
    const Wide size = std::max(value.integer(), -value.integer());
    if (value.elem == Elem::Index || size < largest_size) add_size(size);
}

void Thresholds::add_size(Wide size) {
    are_in_reach &= size < largest_size;
    if (size <= 2 || size >= largest_size) return;
    for (const Wide near : {size - 1, size, size + 1})
        add_once(size < largest_small_size ? small_sizes : large_sizes, static_cast<int64_t>(near));
}

void Thresholds::add_turning_point(Term condition, Solver& solver) {
    Context& context = condition.context();
    const Term truth = context.truth(true);
    const Query query{truth, negation(as_arithmetic(condition)), truth};
    const Answer answer = solver.decide(query, Effort::Compiling);
    if (answer.verdict != Verdict::No) return;
    const Assignment point = shrink_counterexample(query, answer.counterexample);
    for (const Term variable : query.variables()) add(point.at(variable));
}

void Thresholds::add_ends_of_counts(Term term) {
    for (const Term each : post_order(term)) {
        if (!sized_ints.has(each.elem()) || !(narrows_an_index(each) || adds_up(each))) continue;
        // No array is long enough for its length alone to fill a sum of 64 bits.
        if (narrows_an_index(each) || bit_width(each.elem()) < 64)
            add_size(highest(each.elem()) + 1);
    }
}

std::vector<Scalar> Thresholds::values_of(Elem elem) const {
    std::vector<Scalar> found = edge_values(elem);
    const size_t usual = found.size();
    for (const Scalar value : values) {
        for (const int64_t offset : {-1, 0, 1}) {
            const Scalar step = *convert({Elem::Index, offset}, value.elem);
            const std::optional<Scalar> near = offset == 0 ? value : apply(Op::Add, value, step);
            const std::optional<Scalar> converted = near ? convert(*near, elem) : std::nullopt;
            if (converted) found.push_back(*converted);
        }
    }
    // The rule's own get half of the draws.
    const std::vector<Scalar> own(found.begin() + static_cast<ptrdiff_t>(usual), found.end());
    while (!own.empty() && found.size() < 2 * usual)
        found.insert(found.end(), own.begin(), own.end());
    return found;
}

}  // namespace pleat
