#include "core/interpret/array_evaluator.h"

#include <algorithm>
#include <numeric>

#include "core/support/diagnostic.h"

namespace pleat {
namespace {

using Datum = ArrayEvaluator::Datum;
using Data = ArrayEvaluator::Data;
using Extents = std::vector<int64_t>;

void require(bool holds) {
    if (!holds)
        throw Error("an array operation is handed an index or a size that is out of bounds");
}

Extents extents_of(const Datum& datum) {
    return datum.array ? datum.array->shape() : Extents();
}
int64_t length_of(const Datum& datum) {
    return datum.array->shape()[0];
}
Scalar at(const Datum& datum, size_t position) {
    return datum.array ? (*datum.array)[position] : datum.scalar;
}
size_t size_of(const Datum& datum) {
    return datum.array ? datum.array->size() : 1;
}
Datum copy_of(const Datum& datum) {
    return {{}, std::make_shared<Array>(*datum.array)};
}
Datum number(int64_t value) {
    return {{Elem::Index, value}, nullptr};
}

// Of the first element that has these leading coordinates.
size_t position_of(const Extents& extents, const Point& point) {
    size_t position = 0;
    for (size_t d = 0; d < extents.size(); d++) {
        require(d >= point.size() || (0 <= point[d] && point[d] < extents[d]));
        position = position * extents[d] + (d < point.size() ? point[d] : 0);
    }
    return position;
}

Datum tabulated(Elem elem, const Extents& extents,
                const std::function<Scalar(const Point&, size_t)>& element) {
    if (extents.empty()) return {element({}, 0), nullptr};
    require(std::ranges::min(extents) >= 0);
    Datum result{{}, std::make_shared<Array>(elem, extents)};
    size_t position = 0;
    for_each_point(Point(extents.size()), extents, [&](const Point& point) {
        result.array->set(position, element(point, position));
        position++;
    });
    return result;
}

Datum row_of(const Datum& whole, int64_t index) {
    const Extents& extents = whole.array->shape();
    const size_t first = position_of(extents, {index});
    if (extents.size() == 1) return {at(whole, first), nullptr};
    return tabulated(whole.array->elem(), {extents.begin() + 1, extents.end()},
                     [&](const Point&, size_t i) { return at(whole, first + i); });
}

Data rows_of(const Data& arrays, int64_t index) {
    Data rows(arrays.size());
    for (size_t i = 0; i < rows.size(); i++) rows[i] = row_of(arrays[i], index);
    return rows;
}

void put(Array& array, const Point& point, const Datum& value) {
    require(std::ranges::equal(std::span(array.shape()).subspan(point.size()), extents_of(value)));
    const size_t first = position_of(array.shape(), point);
    for (size_t i = 0; i < size_of(value); i++) array.set(first + i, at(value, i));
}

Datum replicated(int64_t count, const Datum& value) {
    Extents extents = extents_of(value);
    extents.insert(extents.begin(), count);
    return tabulated(value.array ? value.array->elem() : value.scalar.elem, extents,
                     [&](const Point&, size_t i) { return at(value, i % size_of(value)); });
}

}  // namespace

void ArrayEvaluator::bind(Term binder, const Datum& value) {
    if (value.array) {
        arrays_[variable_of(binder)] = value.array;
    } else {
        scalars_.variable(binder).assign(1, value.scalar);
    }
}

const Array* ArrayEvaluator::find(Term variable) const {
    const auto found = arrays_.find(variable);
    return found == arrays_.end() ? nullptr : found->second.get();
}

void ArrayEvaluator::run(Term item) {
    if (item.is(Op::Check)) return run_check_(item);
    if (item.is(Op::AddInto)) return add_into(item);
    const Data values = evaluate(item[1]);
    for (size_t i = 0; i < values.size(); i++) bind(item[0][i], values[i]);
}

void ArrayEvaluator::add_into(Term item) {
    Array& array = *arrays_.at(item[0][0]);
    const Point point = point_of(item[1].operands());
    const Scalar amount = one(item[2]).scalar;
    for (size_t d = 0; d < point.size(); d++) {
        if (point[d] < 0 || point[d] >= array.shape()[d]) return;
    }
    const std::optional<Scalar> sum =
        apply(Op::Add, array[position_of(array.shape(), point)], amount);
    if (!sum) throw Error("an index overflows in an accumulator");
    put(array, point, {*sum, nullptr});
}

Data ArrayEvaluator::evaluate_each(Terms terms) {
    Data all;
    for (const Term each : terms) std::ranges::move(evaluate(each), std::back_inserter(all));
    return all;
}

Data ArrayEvaluator::call(Term function, const Data& arguments) {
    for (size_t i = 0; i < function[0].arity(); i++) bind(function[0][i], arguments[i]);
    return evaluate(function[1]);
}

Data ArrayEvaluator::combined(Term function, Data left, const Data& right) {
    left.insert(left.end(), right.begin(), right.end());
    return call(function, left);
}

Data ArrayEvaluator::evaluate(Term term) {
    if (!term.contains(Op::Whole) && !term.type().is_array() && !term.is(Op::List))
        return {{scalars_.value(term), nullptr}};
    if (!is_array_op(term.op()) && !term.is(Op::List)) return {in_rule(term)};
    if (is_view(term.op())) return {view(term)};
    switch (term.op()) {
    case Op::List: return evaluate_each(term.operands());
    case Op::Body:
        for (const Term item : term.operands().first(term.arity() - 1)) run(item);
        return evaluate(term.last());
    case Op::Length: return {number(extents_of(one(term[0]))[term[1].payload()])};
    case Op::Apply: return call(term[0], evaluate_each(term.operands().subspan(1)));
    case Op::Higher:
        if (!expansions_.contains(term))
            expansions_[term] = (*term.context().higher_order(term.symbol()))(term);
        return evaluate(expansions_.at(term));
    case Op::Branch: return evaluate(term[index(term[0]) != 0 ? 1 : 2]);
    case Op::Repeat: return repeat(term);
    case Op::Sweep: return sweep(term);
    case Op::Running:
        return running_[term] = combined(
                   term[0], running_.contains(term) ? running_.at(term) : evaluate(term[1]),
                   evaluate(term[2]));
    case Op::With: {
        const Datum changed = copy_of(one(term[0]));
        put(*changed.array, point_of(term[1].operands()), one(term[2]));
        return {changed};
    }
    case Op::Accumulate: {
        const Datum sums = copy_of(one(term[1]));
        Data results = call(term[0], {sums});
        results.insert(results.begin(), sums);
        return results;
    }
    default: return over_rows(term);
    }
}

// Only a rule has an array variable with no sizes, or arithmetic around an array operation.
Datum ArrayEvaluator::in_rule(Term term) {
    if (term.is(Op::Var)) {
        require(arrays_.contains(term));
        return {{}, arrays_.at(term)};
    }
    Values operands;
    for (const Term each : term.operands())
        operands.push_back(term.context().constant(one(each).scalar));
    return {scalars_.value(with_operands(term, operands)), nullptr};
}

Point ArrayEvaluator::point_of(Terms coordinates) {
    Point point(coordinates.size());
    std::ranges::transform(coordinates, point.begin(), [&](Term each) { return index(each); });
    return point;
}

Datum ArrayEvaluator::view(Term term) {
    if (term.is(Op::Whole)) return {{}, arrays_.at(term[0])};
    if (term.is(Op::Iota))
        return tabulated(Elem::Index, {index(term[0])}, [](const Point& point, size_t) {
            return Scalar{Elem::Index, point[0]};
        });
    if (term.is(Op::Replicate)) return replicated(index(term[0]), one(term[1]));
    const Datum source = one(term[0]);
    const Extents had = extents_of(source);
    if (term.is(Op::Reshape)) {
        const Extents extents = point_of(term.operands().subspan(1));
        require(std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies()) ==
                static_cast<double>(size_of(source)));
        return tabulated(term.elem(), extents,
                         [&](const Point&, size_t i) { return at(source, i); });
    }
    Extents extents = had;
    const int64_t d = term.is(Op::Transpose) ? 0 : term[1].payload();
    const int64_t begin = term.is(Op::Transpose) ? 0 : index(term[2]);
    if (term.is(Op::Transpose)) {
        std::swap(extents[0], extents[1]);
    } else if (term.is(Op::Slice)) {
        require(0 <= begin && index(term[3]) <= had[d]);
        extents[d] = index(term[3]) - begin;
    } else {
        require(0 <= begin && begin < had[d]);
        extents.erase(extents.begin() + d);
    }
    return tabulated(term.elem(), extents, [&](Point point, size_t) {
        if (term.is(Op::Transpose)) std::swap(point[0], point[1]);
        if (term.is(Op::At)) point.insert(point.begin() + d, 0);
        point[d] += begin;
        return at(source, position_of(had, point));
    });
}

// With no rows, only the term knows how large they would have been.
Datum ArrayEvaluator::stack(const Data& rows, const Layout& layout) {
    Extents extents{std::ssize(rows)};
    for (size_t d = 1; d < layout.shape.size(); d++)
        extents.push_back(rows.empty() ? std::max<int64_t>(index(layout.shape[d]), 0)
                                       : rows[0].array->shape()[d - 1]);
    Datum result{{}, std::make_shared<Array>(layout.elem, extents)};
    for (int64_t i = 0; i < std::ssize(rows); i++) put(*result.array, {i}, rows[i]);
    return result;
}

Data ArrayEvaluator::stacks(const std::vector<Data>& rows, Term operation) {
    Data results;
    for (const Layout& layout : layouts_of(operation)) {
        Data column;
        for (size_t i = 0; i < rows.size() && !layout.shape.empty(); i++)
            column.push_back(rows[i][results.size()]);
        results.push_back(layout.shape.empty() ? number(std::ssize(rows)) : stack(column, layout));
    }
    return results;
}

Data ArrayEvaluator::start(Term sink) {
    if (sink.is(Op::Scatter) || sink.is(Op::Scattered)) return {copy_of(one(sink[0]))};
    Data state = evaluate(sink[1]);
    if (sink.is(Op::Hist) || sink.is(Op::Binned)) {
        for (Datum& each : state) each = replicated(index(sink[3]), each);
    }
    return state;
}

// For a scatter or a histogram, which skip an index that is out of range.
void ArrayEvaluator::feed(Term sink, Data& state, const Data& values, int64_t bin) {
    if (bin < 0 || bin >= length_of(state[0])) return;
    const bool overwrites = sink.is(Op::Scatter) || sink.is(Op::Scattered);
    const Data rows = overwrites ? values : combined(sink[0], rows_of(state, bin), values);
    for (size_t i = 0; i < state.size(); i++) put(*state[i].array, {bin}, rows[i]);
}

Data ArrayEvaluator::over_rows(Term operation) {
    const Op op = operation.op();
    const bool is_plain = op == Op::Map || op == Op::Filter;
    const Data inputs =
        is_plain ? evaluate_each(operation.operands().subspan(1)) : evaluate(operation[2]);
    const Datum indices =
        op == Op::Scatter || op == Op::Hist ? one(operation[op == Op::Hist ? 4 : 1]) : inputs[0];
    for (const Datum& each : inputs) require(length_of(each) == length_of(indices));
    Data state = is_plain ? Data() : start(operation);
    std::vector<Data> rows;
    for (int64_t i = 0; i < length_of(indices); i++) {
        const Data values = rows_of(inputs, i);
        if (op == Op::Map) rows.push_back(call(operation[0], values));
        if (op == Op::Filter && call(operation[0], values)[0].scalar.bits != 0)
            rows.push_back(values);
        if (op == Op::Reduce || op == Op::Scan) state = combined(operation[0], state, values);
        if (op == Op::Scan) rows.push_back(state);
        if (op == Op::Scatter || op == Op::Hist)
            feed(operation, state, values, at(indices, i).bits);
    }
    return is_plain || op == Op::Scan ? stacks(rows, operation) : state;
}

Data ArrayEvaluator::repeat(Term loop) {
    Data state = evaluate(loop[1]);
    const int64_t end = index(loop[3]);
    for (int64_t i = index(loop[2]); i < end; i++) state = combined(loop[0], {number(i)}, state);
    return state;
}

Data ArrayEvaluator::sweep(Term sweep) {
    const Body body = Body::of(sweep[0][1]);
    const auto has_rows = [](Term sink) { return sink.is(Op::Each) || sink.is(Op::Kept); };
    std::vector<Data> states;
    std::vector<std::vector<Data>> rows(body.results.size());
    for (const Term sink : body.results) states.push_back(has_rows(sink) ? Data() : start(sink));
    for (const Term item : body.items) {
        if (binds_result_of(item, Op::Running)) running_.erase(item[1]);
    }
    const int64_t width = index(sweep[1]);
    for (int64_t step = 0; step < width; step++) {
        bind(sweep[0][0][0], number(step));
        for (const Term item : body.items) run(item);
        for (size_t i = 0; i < states.size(); i++) {
            const Term sink = body.results[i];
            if (sink.is(Op::Each)) rows[i].push_back(evaluate(sink[0]));
            if (sink.is(Op::Kept) && index(sink[0]) != 0)
                rows[i].push_back(evaluate_each(sink.operands().subspan(1)));
            if (sink.is(Op::Total)) states[i] = combined(sink[0], states[i], evaluate(sink[2]));
            if (sink.is(Op::Scattered) || sink.is(Op::Binned))
                feed(sink, states[i], evaluate(sink[2]), index(sink[sink.is(Op::Binned) ? 4 : 1]));
        }
    }
    Data results;
    for (size_t i = 0; i < states.size(); i++) {
        const Term alone = with_operand(sweep, 0, with_operand(sweep[0], 1, body.results[i]));
        std::ranges::move(has_rows(body.results[i]) ? stacks(rows[i], alone) : states[i],
                          std::back_inserter(results));
    }
    return results;
}

}  // namespace pleat
