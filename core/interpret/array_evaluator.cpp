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
    return datum.array->shape().front();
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
    if (item.is(Op::AddInto) || item.is(Op::PutInto)) return add_into(item);
    const Data values = evaluate(value_of(item));
    for (size_t i = 0; i < values.size(); i++) bind(binders_of(item)[i], values[i]);
}

void ArrayEvaluator::add_into(Term item) {
    const AddInto addition = AddInto::of(item);
    Array& array = *arrays_.at(variable_of(addition.array));
    const Point point = point_of(addition.indices);
    const Scalar amount = one(addition.value).scalar;
    for (size_t d = 0; d < point.size(); d++) {
        if (point[d] < 0 || point[d] >= array.shape()[d]) return;
    }
    if (item.is(Op::PutInto)) return put(array, point, {amount, nullptr});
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
    const auto [parameters, body] = Lambda::of(function);
    for (size_t i = 0; i < parameters.size(); i++) bind(parameters[i], arguments[i]);
    return evaluate(body);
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
    case Op::Length:
        return {number(extents_of(one(array_of(term)))[Length::of(term).dimension.payload()])};
    case Op::Apply: return call(function_of(term), evaluate_each(Apply::of(term).arguments));
    case Op::Higher:
        if (!expansions_.contains(term))
            expansions_[term] = (*term.context().higher_order(term.symbol()))(term);
        return evaluate(expansions_.at(term));
    case Op::Branch: {
        const auto [condition, then, otherwise] = Branch::of(term);
        return evaluate(index(condition) != 0 ? then : otherwise);
    }
    case Op::Repeat: return repeat(term);
    case Op::Sweep: return sweep(term);
    case Op::Running: {
        const auto [function, neutral, values] = Running::of(term);
        const Data so_far = running_.contains(term) ? running_.at(term) : evaluate_each(neutral);
        return running_[term] = combined(function, so_far, evaluate_each(values));
    }
    case Op::With: {
        const auto [array, indices, value] = With::of(term);
        const Datum changed = copy_of(one(array));
        put(*changed.array, point_of(indices), one(value));
        return {changed};
    }
    case Op::Accumulate: {
        const Datum sums = copy_of(one(array_of(term)));
        Data results = call(function_of(term), {sums});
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
    if (term.is(Op::Whole)) return {{}, arrays_.at(variable_of(term))};
    if (const auto iota = Iota::match(term))
        return tabulated(Elem::Index, {index(iota->size)}, [](const Point& point, size_t) {
            return Scalar{Elem::Index, point.front()};
        });
    if (const auto copies = Replicate::match(term))
        return replicated(index(copies->size), one(copies->value));
    const Datum source = one(source_of(term));
    const Extents had = extents_of(source);
    Extents extents = had;
    const auto gathered = [&](const auto& move) {
        return tabulated(term.elem(), extents, [&](Point point, size_t) {
            move(point);
            return at(source, position_of(had, point));
        });
    };
    if (const auto part = Slice::match(term)) {
        const int64_t d = part->dimension.payload();
        const int64_t begin = index(part->range.begin);
        require(0 <= begin && index(part->range.end) <= had[d]);
        extents[d] = index(part->range.end) - begin;
        return gathered([&](Point& point) { point[d] += begin; });
    }
    if (const auto part = At::match(term)) {
        const int64_t d = part->dimension.payload();
        const int64_t chosen = index(part->index);
        require(0 <= chosen && chosen < had[d]);
        extents.erase(extents.begin() + d);
        return gathered([&](Point& point) { point.insert(point.begin() + d, chosen); });
    }
    if (term.is(Op::Transpose)) {
        std::swap(extents[0], extents[1]);
        return gathered([](Point& point) { std::swap(point[0], point[1]); });
    }
    extents = point_of(Reshape::of(term).sizes);
    require(std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies()) ==
            static_cast<double>(size_of(source)));
    return tabulated(term.elem(), extents, [&](const Point&, size_t i) { return at(source, i); });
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
    if (sink.is(Op::Scatter) || sink.is(Op::Scattered)) return {copy_of(one(array_of(sink)))};
    const Reduction fold = Reduction::of(sink);
    Data state = evaluate_each(fold.neutral);
    for (Datum& each : fold.bins ? std::span(state) : std::span<Datum>())
        each = replicated(index(fold.bins), each);
    return state;
}

// For a scatter or a histogram, which skip an index that is out of range.
void ArrayEvaluator::feed(Term sink, Data& state, const Data& values, int64_t bin) {
    if (bin < 0 || bin >= length_of(state[0])) return;
    const bool overwrites = sink.is(Op::Scatter) || sink.is(Op::Scattered);
    const Data rows =
        overwrites ? values : combined(function_of(sink), rows_of(state, bin), values);
    for (size_t i = 0; i < state.size(); i++) put(*state[i].array, {bin}, rows[i]);
}

Data ArrayEvaluator::over_rows(Term operation) {
    const Op op = operation.op();
    const bool is_plain = op == Op::Map || op == Op::Filter;
    const std::optional<Scatter> scatter = Scatter::match(operation);
    const Data inputs = scatter ? evaluate(scatter->values)
                                : evaluate_each(is_plain ? Map::of(operation).arrays
                                                         : Reduction::of(operation).values);
    const Datum indices =
        scatter ? one(scatter->indices)
                : (op == Op::Hist ? one(Hist::of(operation).indices) : inputs.front());
    for (const Datum& each : inputs) require(length_of(each) == length_of(indices));
    Data state = is_plain ? Data() : start(operation);
    std::vector<Data> rows;
    for (int64_t i = 0; i < length_of(indices); i++) {
        const Data values = rows_of(inputs, i);
        if (op == Op::Map) rows.push_back(call(function_of(operation), values));
        if (op == Op::Filter && call(function_of(operation), values)[0].scalar.bits != 0)
            rows.push_back(values);
        if (op == Op::Reduce || op == Op::Scan)
            state = combined(function_of(operation), state, values);
        if (op == Op::Scan) rows.push_back(state);
        if (op == Op::Scatter || op == Op::Hist)
            feed(operation, state, values, at(indices, i).bits);
    }
    return is_plain || op == Op::Scan ? stacks(rows, operation) : state;
}

Data ArrayEvaluator::repeat(Term loop) {
    const auto [function, initial, range] = Repeat::of(loop);
    Data state = evaluate_each(initial);
    const int64_t end = index(range.end);
    for (int64_t i = index(range.begin); i < end; i++)
        state = combined(function, {number(i)}, state);
    return state;
}

Data ArrayEvaluator::sweep(Term sweep) {
    const Term function = function_of(sweep);
    const Body body = Body::of(body_of(function));
    const auto has_rows = [](Term sink) { return sink.is(Op::Each) || sink.is(Op::Kept); };
    std::vector<Data> states;
    std::vector<std::vector<Data>> rows(body.results.size());
    for (const Term sink : body.results) states.push_back(has_rows(sink) ? Data() : start(sink));
    for (const Term item : body.items) {
        if (binds_result_of(item, Op::Running)) running_.erase(value_of(item));
    }
    const int64_t width = index(SweepOp::of(sweep).width);
    for (int64_t step = 0; step < width; step++) {
        bind(first_parameter(sweep), number(step));
        for (const Term item : body.items) run(item);
        for (size_t i = 0; i < states.size(); i++) {
            const Term sink = body.results[i];
            if (const auto each = Each::match(sink)) rows[i].push_back(evaluate(each->value));
            if (const auto kept = Kept::match(sink); kept && index(kept->condition) != 0)
                rows[i].push_back(evaluate_each(kept->values));
            if (const auto total = Total::match(sink))
                states[i] = combined(total->function, states[i], evaluate_each(total->values));
            if (const auto write = Scattered::match(sink))
                feed(sink, states[i], evaluate(write->value), index(write->index));
            if (const auto table = Binned::match(sink))
                feed(sink, states[i], evaluate_each(table->values), index(table->index));
        }
    }
    Data results;
    for (size_t i = 0; i < states.size(); i++) {
        const Term alone = with_function(sweep, with_body(function, body.results[i]));
        std::ranges::move(has_rows(body.results[i]) ? stacks(rows[i], alone) : states[i],
                          std::back_inserter(results));
    }
    return results;
}

}  // namespace pleat
