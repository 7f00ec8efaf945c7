// The terms for calls of the built-in array operations.
#include <algorithm>

#include "core/elaborate/array_desugar.h"
#include "core/elaborate/array_library.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

// The same part of each.
Values column(const std::vector<Values>& tuples, size_t part) {
    Values parts;
    parts.reserve(tuples.size());
    for (const Values& each : tuples) parts.push_back(each[part]);
    return parts;
}

}  // namespace

Values ArrayDesugarer::rows(Values arrays) {
    for (Term& each : arrays) each = row(each, each.context().index(0));
    return arrays;
}

Term ArrayDesugarer::over(Op op, Term function, Values operands, int64_t payload) {
    operands.insert(operands.begin(), function);
    return array_op(op, operands, payload);
}

std::vector<Values> ArrayDesugarer::zipped(Nodes nodes) {
    std::vector<Values> groups;
    for (const NodeId node : nodes) {
        for (const Term each : groups.emplace_back(value(node)))
            checks_.same_size(node, length_of(groups.front().front()), length_of(each));
    }
    return groups;
}

// The function and the neutral element, which are the first arguments, and then the operands.
Values ArrayDesugarer::combiner(Nodes arguments, const Values& rows, const Values& operands) {
    const auto [combine, neutral] = leading<2>(arguments);
    const Values start = value(neutral);
    checks_.same_shapes(neutral, rows, start);
    return {function(combine, {start, start}, alike(combine, start)),
            list(context_, sweep_age_ ? shared(neutral, start) : start), list(context_, operands)};
}

Values ArrayDesugarer::operation(NodeId node, Op op, Nodes arguments) {
    switch (op) {
    case Op::Map:
    case Op::Filter: {
        std::vector<Values> models = zipped(arguments.subspan(1));
        const Values inputs = joined(models);
        for (Values& each : models) each = rows(each);
        return out_.results(
            node,
            over(op, function(arguments.front(), models, regular(arguments.front())), inputs));
    }
    case Op::Reduce:
    case Op::Scan: {
        const Values inputs = joined(zipped(arguments.subspan(2)));
        return out_.results(node, array_op(op, combiner(arguments, rows(inputs), inputs)));
    }
    case Op::Running: {
        const Values values = value(arguments.back());
        const Values operands = combiner(arguments, values, values);
        invariant(node, list(context_, Terms(operands).first(2)));
        return out_.bound(node, array_op(op, operands));
    }
    case Op::Hist: {
        const auto [combine, neutral, bins_or_table] = leading<3>(arguments);
        const Values given = shared(bins_or_table);
        const bool is_table = rank_of(given.front()) > 0;
        const Term bins = is_table ? length_of(given.front()) : given.front();
        if (!is_table) checks_.not_negative(bins_or_table, bins);
        const Values inputs = joined(zipped(arguments.subspan(3)));
        const Values values(inputs.begin() + 1, inputs.end());
        Values operands = combiner(arguments, rows(values), values);
        operands.insert(operands.end(), {bins, inputs.front()});
        if (!is_table) return out_.results(node, array_op(op, operands));
        // The operator is associative, so each bin's total can be added to the table at the end.
        const Values totals = out_.bound(combine, array_op(op, operands));
        checks_.same_shapes(bins_or_table, totals, given);
        return out_.results(node, over(Op::Map, operands.front(), joined<Term>({given, totals})));
    }
    case Op::Scatter: {
        const auto [array, positions, written] = leading<3>(arguments);
        Values changed = value(array);
        const std::vector<Values> inputs = zipped(arguments.subspan(1));
        const Values& values = inputs.back();
        checks_.same_shapes(written, rows(changed), rows(values));
        const Term indices =
            (changed.size() > 1 ? shared(positions, inputs.front()) : inputs.front()).front();
        for (size_t i = 0; i < changed.size(); i++)
            changed[i] = out_.results(node, array_op(op, {changed[i], indices, values[i]})).front();
        return changed;
    }
    case Op::Accumulate: {
        const Values array = value(arguments.back());
        out_.open_accumulators++;
        const Term adding = function(arguments.front(), {array}, regular(arguments.front()));
        out_.open_accumulators--;
        return out_.results(node, over(op, adding, array));
    }
    default: return stream(node, arguments);
    }
}

Values ArrayDesugarer::view(NodeId node, Op op, Nodes arguments) {
    if (op == Op::Iota) return {array_op(op, {size(arguments.front())})};
    if (op == Op::Length) return {length_of(value(arguments.front()).front())};
    const Term count = op == Op::Replicate ? size(arguments.front()) : Term();
    Values views = value(count ? arguments.back() : arguments.front());
    Shape sizes;
    for (const NodeId each :
         op == Op::Reshape ? reshaped_sizes(tree_, arguments) : std::vector<NodeId>())
        sizes.push_back(size(each));
    for (Term& each : views) {
        if (op == Op::Reshape) checks_.reshape(node, shape_of(each), sizes);
        // Nothing has checked the size of the rows of a map that has none.
        if (op == Op::Transpose && !names_.in_pattern() &&
            !checks_.facts().known(0 <= shape_of(each)[1]))
            checks_.not_negative(node, shape_of(each)[1]);
        each = count ? array_op(op, {count, each}) : over(op, each, sizes);
    }
    return views;
}

Values ArrayDesugarer::derived(NodeId node, Derived which, Nodes arguments) {
    if (which == Derived::Concat) return gathered(node, arguments);
    Values arrays = shared(arguments.front());
    const Term step = which == Derived::Stride ? shared(arguments.back()).front() : Term();
    if (step) checks_.positive(node, "step", step);
    ArrayLibrary library(out_, node);
    for (Term& each : arrays) each = step ? library.strided(each, step) : library.reversed(each);
    return arrays;
}

// The rows of a literal, or the arrays of a concatenation.
Values ArrayDesugarer::gathered(NodeId node, Nodes pieces) {
    const bool are_rows = tree_.form(node) == Form::Listed;
    std::vector<Values> given;
    for (const NodeId each : pieces) {
        given.push_back(shared(each));
        checks_.same_shapes(each, are_rows ? given.front() : rows(given.front()),
                            are_rows ? given.back() : rows(given.back()));
    }
    ArrayLibrary library(out_, node);
    Values arrays(given.front().size());
    for (size_t i = 0; i < arrays.size(); i++)
        arrays[i] =
            are_rows ? library.listed(column(given, i)) : library.concatenated(column(given, i));
    return arrays;
}

// A stream is a loop over slices. Results after the state are pieces, which are scattered into
// arrays that the loop also carries.
Values ArrayDesugarer::stream(NodeId node, Nodes arguments) {
    const auto written = StreamArguments::of(arguments);
    const Nodes inputs = arguments.subspan(3);
    Values first = value(written.state);
    const Term size = shared(written.chunk_size).front();
    checks_.positive(node, "chunk size", size);
    std::vector<Values> models = zipped(inputs);
    for (size_t i = 0; i < models.size(); i++) models[i] = shared(inputs[i], models[i]);
    const Term zero = context_.index(0);
    const Term width = length_of(models.front().front());

    const size_t age = out_.age();
    const Term number = out_.parameter("chunk", zero);
    const auto chunk_of = [&](Term array) {
        return slice(array, {number * size, min(number * size + size, width)});
    };
    const Values state = parameters_like("state", first);
    for (Values& group : models) std::ranges::transform(group, group.begin(), chunk_of);
    const Term length = length_of(models.front().front());
    models.insert(models.begin(), state);
    Function step = Function::of(function(written.function, models, [&](const Values& results) {
        checks_.same_shapes(written.function, state, results);
        for (const Term piece : Terms(results).subspan(state.size())) {
            checks_.same_size(written.function, length, length_of(piece));
            checks_.regular(written.function, rows({piece}), age);
        }
    }));
    const Values given = joined(models);
    for (size_t i = given.size(); i-- > 0;)
        step.body.items.insert(step.body.items.begin(), binding(step.parameters[i], given[i]));
    step.parameters = joined<Term>({{number}, state});
    for (Term& piece : std::span(step.body.results).subspan(state.size())) {
        Shape shape = shape_of(piece);
        shape.front() = width;
        step.parameters.push_back(out_.parameter(
            "pieces", first.emplace_back(filled(shape, context_.constant({piece.elem(), 0})))));
        piece = array_op(Op::Scatter,
                         {step.parameters.back(), chunk_of(array_op(Op::Iota, {width})), piece});
    }
    return out_.results(
        node, Repeat{step.term(context_), first, {zero, (width + size - 1) / size}}.term());
}

}  // namespace pleat
