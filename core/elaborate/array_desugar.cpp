#include "core/elaborate/array_desugar.h"

#include <fmt/format.h>

#include "core/elaborate/array_library.h"
#include "core/elaborate/statements.h"
#include "core/ir/neutral.h"
#include "core/ir/tuples.h"

namespace pleat {
namespace {

// For their types and shapes only.
Values rows(Values arrays) {
    for (Term& each : arrays) each = row(each, each.context().index(0));
    return arrays;
}

Values parts_of(Term scalar) {
    Values parts(scalar.context().parts(scalar.type()).size());
    for (size_t i = 0; i < parts.size(); i++) parts[i] = part(scalar, i);
    return parts;
}

Term over(Op op, Term function, Values operands, int64_t payload = 0) {
    operands.insert(operands.begin(), function);
    return array_op(op, operands, payload);
}

// The same part of each.
Values column(const std::vector<Values>& tuples, size_t part) {
    Values parts;
    parts.reserve(tuples.size());
    for (const Values& each : tuples) parts.push_back(each[part]);
    return parts;
}

}  // namespace

Values ArrayDesugarer::value(NodeId node) {
    Values values = value_of_form(node);
    if (std::ranges::any_of(values, [](Term each) { return each.type().is_vector(); }))
        names_.fail(node, "array operations are over scalars, not vectors");
    return values;
}

Values ArrayDesugarer::value_of_form(NodeId node) {
    const std::vector<NodeId> owned = tree_.children(node);
    const Nodes children = owned;
    switch (tree_.form(node)) {
    case Form::Name: return name(node);
    case Form::Annotated: return name(children[0]);
    case Form::Call: return call(node, children);
    case Form::Index: return indexed(node, children[0], children.subspan(1));
    case Form::Subscript: {
        Values arrays = value(children[0]);
        return subscripted(node, std::move(arrays), subscripts(tree_.children(children[1])));
    }
    case Form::Tuple: {
        std::vector<Values> parts;
        for (const NodeId each : children) parts.push_back(value(each));
        return joined(parts);
    }
    case Form::Listed: return gathered(node, children);
    case Form::Part:
        return {value(children[0])[literal_value(tree_.text(children[1]), Elem::U16)->bits]};
    case Form::LetIn:
        return locals_.scoped([&] {
            for (; tree_.form(node) == Form::LetIn; node = tree_.children(node)[1])
                item(tree_.children(node)[0]);
            return value(node);
        });
    case Form::Scope: return scope(node, [&](NodeId last) { return value(last); });
    case Form::With: return with(node, children);
    case Form::Branch: return branch(node, children);
    case Form::Repeat: return repeat(node, children);
    case Form::Sweep: return sweep(node, children);
    default: return scalar_operator(node, children);
    }
}

Values ArrayDesugarer::shared(NodeId node, Values values) {
    for (Term& each : values) each = out_.shared(node, each);
    return values;
}

Term ArrayDesugarer::size(NodeId node) {
    const Term size = shared(node)[0];
    checks_.not_negative(node, size);
    return size;
}

// Names, scalars and scopes.

Values ArrayDesugarer::name(NodeId word) {
    const std::string_view text = tree_.text(word);
    if (const Values* local = locals_.find(text)) return *local;
    if (top_.values.contains(text)) return top_.values.at(text);
    const Term meaning = names_.lookup(text);
    if (meaning.type().is_array()) return indexed(word, word, {});
    // A `let` among the stages checked none of its reads.
    for (const Term access : find_all(meaning, Op::Read)) {
        const Term array = array_of(access);
        for (size_t d = 0; top_.stored.contains(array) && d < rank_of(array); d++) {
            const Shape& shape = top_.shapes.at(array);
            checks_.index(word, coordinates_of(access)[d], shape[d], whole(array, shape));
        }
    }
    return parts_of(meaning);
}

Values ArrayDesugarer::scalar_operator(NodeId node, Nodes children) {
    const bool is_call = tree_.form(node) == Form::Call;
    const std::string_view called = is_call ? tree_.text(children[0]) : "";
    std::vector<Values> given;
    for (const NodeId each : children.subspan(is_call ? 1 : 0)) given.push_back(value(each));
    if (called == "uses") return {context_.make(Op::Uses, Elem::Bool, joined(given))};
    if (called != "select" || given[1].size() == 1) return {names_.build_over(node, joined(given))};
    Values chosen = given[1];
    for (size_t i = 0; i < chosen.size(); i++)
        chosen[i] = select(given[0].front(), chosen[i], given[2][i]);
    return chosen;
}

Values ArrayDesugarer::scope(NodeId node, const std::function<Values(NodeId)>& last) {
    const std::vector<NodeId> children = tree_.children(node);
    return locals_.scoped([&] {
        for (const NodeId each : children) {
            if (is_item(tree_.form(each))) {
                item(each);
            } else if (each == children.back()) {
                return last(each);
            } else {
                value(each);
            }
        }
        return Values();
    });
}

void ArrayDesugarer::item(NodeId node) {
    const std::vector<NodeId> children = tree_.children(node);
    const auto scalars_from = [&](const std::vector<NodeId>& nodes, size_t first) {
        Values all;
        for (const NodeId each : Nodes(nodes).subspan(first)) all.push_back(scalar(each));
        return all;
    };
    switch (tree_.form(node)) {
    case Form::AddInto:
    case Form::Assign: {
        const std::vector<NodeId> target = tree_.children(children[0]);
        const Op op = tree_.form(node) == Form::AddInto ? Op::AddInto : Op::PutInto;
        return out_.add(
            array_op(op, {name(target[0]).front(), list(context_, scalars_from(target, 1)),
                          scalar(children[1])}));
    }
    case Form::Require: return checks_.requirement(node, scalar(children[0]));
    case Form::Check: {
        const Term condition = scalar(children[0]);
        const Values shown = scalars_from(children, 2);
        return out_.add(names_.placed(
            node, check(condition, check_message(names_, children[1], shown.size()), shown)));
    }
    default:
        for (auto& [word, values] : taken_apart(names_, children[0], let(children[0], children[1])))
            locals_.bind(tree_.text(word), std::move(values));
    }
}

// A scalar that reads no memory is only shared. Anything else is computed here, once.
Values ArrayDesugarer::let(NodeId pattern, NodeId value) {
    out_.name_results(value, pattern);
    Values values = this->value(value);
    const std::vector<NodeId> words = words_of(names_, pattern);
    for (size_t i = 0; i < values.size(); i++) {
        // Each part is named alone; those of a tuple that has one name are told apart by a number.
        out_.name_results(value, words[words.size() == values.size() ? i : 0]);
        if (values[i].reads_memory() && !values[i].is(Op::Whole))
            values[i] = out_.bound(value, values[i])[0];
    }
    return values;
}

// Subscripts.

std::vector<ArrayDesugarer::Subscript> ArrayDesugarer::subscripts(Nodes nodes) {
    std::vector<Subscript> all;
    for (const NodeId node : nodes) {
        const std::vector<NodeId> ends = tree_.children(node);
        all.push_back(tree_.form(node) == Form::Range
                          ? Subscript{node, shared(ends[0])[0], shared(ends[1])[0]}
                          : Subscript{node, scalar(node), {}});
    }
    return all;
}

Values ArrayDesugarer::indexed(NodeId node, NodeId word, Nodes nodes) {
    const std::string_view text = tree_.text(word);
    const bool is_own = top_.values.contains(text) || locals_.find(text) != nullptr;
    const Term array = is_own ? Term() : names_.lookup(text);
    std::vector<Subscript> written = subscripts(nodes);
    if (!array || !array.type().is_array()) return subscripted(node, name(word), written);
    if (top_.stored.contains(array) && rank_of(array) > 0)
        return subscripted(node, {whole(array, top_.shapes.at(array))}, written);
    for (size_t d = written.size(); d < rank_of(array); d++)
        written.push_back({node, context_.index(0), top_.shapes.at(array)[d]});
    return stage_window(node, array, written, {});
}

Values ArrayDesugarer::subscripted(NodeId node, Values arrays,
                                   const std::vector<Subscript>& subscripts) {
    for (Term& view : arrays) {
        const Term source = view;
        const Shape shape = shape_of(source);
        Values coordinates;
        for (size_t d = 0; d < subscripts.size(); d++) {
            const auto& [where, begin, end] = subscripts[d];
            const size_t dimension = d - coordinates.size();
            if (!end) {
                checks_.index(where, begin, shape[d], source);
                view = At{view, context_.index(static_cast<int64_t>(dimension)),
                          coordinates.emplace_back(begin)}
                           .term();
            } else if (!begin.is_constant(0) || end != shape[d] || names_.in_pattern()) {
                checks_.slice(where, {begin, end}, shape[d], source);
                view = slice(view, {begin, end}, dimension);
            }
        }
        if (rank_of(view) > 0 || shape.empty()) continue;
        view = source.is(Op::Whole) ? read(variable_of(source), coordinates)
                                    : out_.results(node, view)[0];
    }
    return arrays;
}

// A part of a stage is a nest of maps that read it.
Values ArrayDesugarer::stage_window(NodeId node, Term stage, std::span<const Subscript> rest,
                                    Values coordinates) {
    if (rest.empty()) return parts_of(read(stage, coordinates));
    const Subscript first = rest[0];
    rest = rest.subspan(1);
    coordinates.push_back(first.begin);
    if (!first.end) return stage_window(node, stage, rest, coordinates);
    checks_.runs_forward(node, {first.begin, first.end});
    const Term indices = array_op(Op::Iota, {collected_size(first.end - first.begin)});
    const Term index = out_.parameter("i", first.begin);
    coordinates.back() = index + first.begin;
    const Function inner{{index}, body([&] {
                             return stage_window(rest.empty() ? node : rest[0].node, stage, rest,
                                                 coordinates);
                         })};
    return out_.results(node, array_op(Op::Map, {inner.term(context_), indices}));
}

Values ArrayDesugarer::with(NodeId node, Nodes children) {
    Values changed = value(children[0]);
    Values indices;
    for (const NodeId each : tree_.children(children[1])) indices.push_back(scalar(each));
    Values places = changed;
    for (Term& place : places) {
        for (const Term index : indices) {
            checks_.index(children[1], index, length_of(place));
            place = row(place, index);
        }
    }
    const Values given = value(children[2]);
    checks_.same_shapes(children[2], places, given);
    for (size_t i = 0; i < changed.size(); i++)
        changed[i] = out_.results(node, With{changed[i], indices, given[i]}.term())[0];
    return changed;
}

// Functions.

Values ArrayDesugarer::parameters_like(std::string_view name, const Values& models) {
    Values parameters(models.size());
    for (size_t i = 0; i < models.size(); i++)
        parameters[i] = out_.parameter(part_name(name, i, models.size()), models[i]);
    return parameters;
}

Values ArrayDesugarer::bind_parameters(NodeId word, const Values& models) {
    Values parameters = parameters_like(tree_.text(word), models);
    locals_.bind(tree_.text(word), parameters);
    return parameters;
}

Body ArrayDesugarer::body(const std::function<Values()>& read, const Demand& demand) {
    const std::optional<size_t> outer = std::exchange(sweep_age_, std::nullopt);
    Body result = out_.body([&] {
        return locals_.scoped([&] {
            Values results = read();
            if (demand) demand(results);
            return results;
        });
    });
    sweep_age_ = outer;
    return result;
}

// For the function that is read next. Sizes may mention its first parameters.
ArrayDesugarer::Demand ArrayDesugarer::regular(NodeId node, size_t outer_parameters) {
    return [this, node, age = out_.age() + outer_parameters](const Values& results) {
        checks_.regular(node, results, age);
    };
}

ArrayDesugarer::Demand ArrayDesugarer::alike(NodeId node, const Values& wanted) {
    return [=, this](const Values& results) { checks_.same_shapes(node, wanted, results); };
}

// Each model gives the type and shape of a parameter.
Term ArrayDesugarer::function(NodeId node, const std::vector<Values>& models,
                              const Demand& demand) {
    const std::vector<NodeId> children = tree_.children(node);
    const NamedFunction* named =
        tree_.form(node) == Form::Lambda ? nullptr : &top_.functions.at(tree_.text(node));
    if (named != nullptr && named->lambda.is(Op::Var)) return named->lambda;
    Function function;
    const auto read = [&] {
        if (named != nullptr)
            return call_named(node, *named,
                              function.parameters = parameters_like("x", joined(models)));
        for (const auto& [word, model] : handed_to(names_, children[0], models)) {
            const Values own = bind_parameters(word, model);
            if (!own.empty()) out_.declared[variable_of(own[0])] = tree_.where(node);
            function.parameters.insert(function.parameters.end(), own.begin(), own.end());
        }
        return value(children[1]);
    };
    function.body = body(read, demand);
    return function.term(context_);
}

NamedFunction ArrayDesugarer::definition(NodeId node) {
    const auto declared = [&](NodeId elements, const std::vector<NodeId>& dimensions) {
        Shape shape;
        for (const NodeId each : dimensions) shape.push_back(scalar(each));
        Values models;
        for (const Elem elem : context_.parts(StatementReader(names_).element_type(elements)))
            models.push_back(whole(context_.variable("_", Layout{elem, shape}.type()), shape));
        return models;
    };
    const std::vector<NodeId> parts = tree_.children(node);
    nodes_read_ = static_cast<uint32_t>(node) - tree_[node].first;
    Values sizes;
    std::vector<Values> parameters;
    bool is_ragged = false;
    const Body inside = body([&] {
        for (const NodeId declaration : tree_.children(parts[1])) {
            const std::vector<NodeId> fields = tree_.children(declaration);
            const std::vector<NodeId> shape = dimensions_in(tree_, tree_.children(fields[2]));
            for (const NodeId each : shape) {
                const std::string_view text = tree_.text(each);
                if (tree_.form(each) == Form::Name && !top_.has(text) && !locals_.find(text))
                    sizes.push_back(bind_parameters(each, {context_.index(0)})[0]);
            }
            parameters.push_back(bind_parameters(fields[0], declared(fields[1], shape)));
            if (!out_.take_items().empty())
                names_.fail(declaration, "a size cannot depend on the contents of an array");
        }
        const size_t age = out_.age();
        Values results = value(parts[3]);
        for (const Term each : results) {
            const bool is_counted = rank_of(each) > 0 && out_.capacity_for(length_of(each), age);
            checks_.regular(parts[0], is_counted ? rows({each}) : Values{each}, age);
            is_ragged |= is_counted;
        }
        if (const std::vector<NodeId> type = tree_.children(parts[2]); !type.empty())
            checks_.same_shapes(
                parts[2], declared(type[0], dimensions_in(tree_, Nodes(type).subspan(1))), results);
        return results;
    });
    parameters.insert(parameters.begin(), sizes);
    return {Function{joined(parameters), inside}.term(context_), sizes.size(),
            std::exchange(nodes_read_, 0), is_ragged};
}

Values ArrayDesugarer::call_named(NodeId node, const NamedFunction& function,
                                  const Values& arguments) {
    if (function.lambda.is(Op::Var))
        return out_.results(node, over(Op::Apply, function.lambda, arguments));
    if ((nodes_read_ += function.nodes) > max_inlined_nodes)
        names_.fail(node, fmt::format("with its functions written out, the program has more than "
                                      "{} operators and operands",
                                      max_inlined_nodes));
    const Terms all = names_made_by(function.lambda);
    const Terms parameters = all.subspan(function.sizes);
    const Values given =
        shared(tree_.form(node) == Form::Call ? tree_.children(node)[0] : node, arguments);
    TermMap<Term> values;
    for (size_t i = 0; i < given.size(); i++) {
        const Shape declared = shape_of(parameters[i]);
        const Shape shape = shape_of(given[i]);
        if (shape.empty()) values[parameters[i]] = given[i];
        for (size_t d = 0; d < shape.size(); d++) {
            if (std::ranges::count(all, declared[d]) > 0) values.try_emplace(declared[d], shape[d]);
            checks_.same_size(node, substitute(declared[d], values), shape[d]);
        }
    }
    Values sizes;
    for (const Term size : all.first(function.sizes)) sizes.push_back(values.at(size));
    const Values operands = joined<Term>({sizes, given});
    return function.is_ragged ? ArrayLibrary(out_, node).written_out(function.lambda, operands)
                              : out_.results(node, over(Op::Apply, function.lambda, operands));
}

Values ArrayDesugarer::call(NodeId node, Nodes children) {
    if (ReductionCall::is(tree_, node)) {
        const ReductionCall written = ReductionCall::of(names_, node);
        return reduction(written, 0, [&](Term model) {
            return context_.constant(neutral_of(written.op, model.elem()));
        });
    }
    if (!top_.is_operation(names_, node)) return scalar_operator(node, children);
    const std::string_view name = tree_.text(children[0]);
    const Nodes arguments = children.subspan(1);
    std::vector<Values> given;
    if (top_.functions.contains(name)) {
        for (const NodeId each : arguments) given.push_back(value(each));
        return call_named(node, top_.functions.at(name), joined(given));
    }
    const Symbol symbol = context_.intern(name);
    const Op op = context_.higher_order(symbol) != nullptr ? Op::Higher : operation_named(name)->op;
    if (op == Op::Map && operation_named(name)->derived != Derived::No)
        return derived(node, operation_named(name)->derived, arguments);
    if (is_view(op) || op == Op::Length) return view(node, op, arguments);
    if (op != Op::Apply && op != Op::Higher) return operation(node, op, arguments);
    for (const NodeId each : arguments.subspan(1)) given.push_back(shared(each));
    const Values operands = joined(given);
    const bool is_users = op == Op::Higher;
    if (is_users) given.resize(std::min(given.size(), parameter_count(tree_, arguments[0])));
    const Term called =
        function(arguments[0], given, regular(arguments[0], is_users ? 0 : operands.size()));
    return out_.results(node,
                        over(op, called, operands, is_users ? static_cast<int64_t>(symbol) : 0));
}

// Operations.

std::vector<Values> ArrayDesugarer::zipped(Nodes nodes) {
    std::vector<Values> groups;
    for (const NodeId node : nodes) {
        for (const Term each : groups.emplace_back(value(node)))
            checks_.same_size(node, length_of(groups[0].front()), length_of(each));
    }
    return groups;
}

// The function and the neutral element, which are the first arguments, and then the operands.
Values ArrayDesugarer::combiner(Nodes arguments, const Values& rows, const Values& operands) {
    const Values start = value(arguments[1]);
    checks_.same_shapes(arguments[1], rows, start);
    return {function(arguments[0], {start, start}, alike(arguments[0], start)),
            list(context_, sweep_age_ ? shared(arguments[1], start) : start),
            list(context_, operands)};
}

Values ArrayDesugarer::operation(NodeId node, Op op, Nodes arguments) {
    switch (op) {
    case Op::Map:
    case Op::Filter: {
        std::vector<Values> models = zipped(arguments.subspan(1));
        const Values inputs = joined(models);
        for (Values& each : models) each = rows(each);
        return out_.results(
            node, over(op, function(arguments[0], models, regular(arguments[0])), inputs));
    }
    case Op::Reduce:
    case Op::Scan: {
        const Values inputs = joined(zipped(arguments.subspan(2)));
        return out_.results(node, array_op(op, combiner(arguments, rows(inputs), inputs)));
    }
    case Op::Running: {
        const Values values = value(arguments[2]);
        const Values operands = combiner(arguments, values, values);
        invariant(node, list(context_, Terms(operands).first(2)));
        return out_.bound(node, array_op(op, operands));
    }
    case Op::Hist: {
        const Values given = shared(arguments[2]);
        const bool is_table = rank_of(given.front()) > 0;
        const Term bins = is_table ? length_of(given.front()) : given.front();
        if (!is_table) checks_.not_negative(arguments[2], bins);
        const Values inputs = joined(zipped(arguments.subspan(3)));
        const Values values(inputs.begin() + 1, inputs.end());
        Values operands = combiner(arguments, rows(values), values);
        operands.insert(operands.end(), {bins, inputs.front()});
        if (!is_table) return out_.results(node, array_op(op, operands));
        // The operator is associative, so each bin's total can be added to the table at the end.
        const Values totals = out_.bound(arguments[0], array_op(op, operands));
        checks_.same_shapes(arguments[2], totals, given);
        return out_.results(node, over(Op::Map, operands.front(), joined<Term>({given, totals})));
    }
    case Op::Scatter: {
        Values changed = value(arguments[0]);
        const std::vector<Values> inputs = zipped(arguments.subspan(1));
        const Values& values = inputs.back();
        checks_.same_shapes(arguments[2], rows(changed), rows(values));
        const Term indices = (changed.size() > 1 ? shared(arguments[1], inputs[0]) : inputs[0])[0];
        for (size_t i = 0; i < changed.size(); i++)
            changed[i] = out_.results(node, array_op(op, {changed[i], indices, values[i]}))[0];
        return changed;
    }
    case Op::Accumulate: {
        const Values array = value(arguments[1]);
        out_.open_accumulators++;
        const Term adding = function(arguments[0], {array}, regular(arguments[0]));
        out_.open_accumulators--;
        return out_.results(node, over(op, adding, array));
    }
    default: return stream(node, arguments);
    }
}

Values ArrayDesugarer::view(NodeId node, Op op, Nodes arguments) {
    if (op == Op::Iota) return {array_op(op, {size(arguments[0])})};
    if (op == Op::Length) return {length_of(value(arguments[0])[0])};
    const Term count = op == Op::Replicate ? size(arguments[0]) : Term();
    Values views = value(arguments[count ? 1 : 0]);
    Shape sizes;
    for (const NodeId each :
         op == Op::Reshape ? reshaped_sizes(tree_, arguments) : std::vector<NodeId>())
        sizes.push_back(size(each));
    for (Term& each : views) {
        if (op == Op::Reshape) checks_.reshape(node, shape_of(each), sizes);
        each = count ? array_op(op, {count, each}) : over(op, each, sizes);
    }
    return views;
}

Values ArrayDesugarer::derived(NodeId node, Derived which, Nodes arguments) {
    if (which == Derived::Concat) return gathered(node, arguments);
    Values arrays = shared(arguments[0]);
    const Term step = which == Derived::Stride ? shared(arguments[1]).front() : Term();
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
    Values first = value(arguments[1]);
    const Term size = shared(arguments[2])[0];
    checks_.positive(node, "chunk size", size);
    std::vector<Values> models = zipped(arguments.subspan(3));
    for (size_t i = 0; i < models.size(); i++) models[i] = shared(arguments[3 + i], models[i]);
    const Term zero = context_.index(0);
    const Term width = length_of(models[0].front());

    const size_t age = out_.age();
    const Term number = out_.parameter("chunk", zero);
    const auto chunk_of = [&](Term array) {
        return slice(array, {number * size, min(number * size + size, width)});
    };
    const Values state = parameters_like("state", first);
    for (Values& group : models) std::ranges::transform(group, group.begin(), chunk_of);
    const Term length = length_of(models[0].front());
    models.insert(models.begin(), state);
    Function step = Function::of(function(arguments[0], models, [&](const Values& results) {
        checks_.same_shapes(arguments[0], state, results);
        for (const Term piece : Terms(results).subspan(state.size())) {
            checks_.same_size(arguments[0], length, length_of(piece));
            checks_.regular(arguments[0], rows({piece}), age);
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

// Branches, loops and sweeps.

// A result whose length only an arm knows leaves it padded. Those lengths are further results.
Values ArrayDesugarer::branch(NodeId node, Nodes children) {
    ArrayLibrary library(out_, node);
    const Term condition = shared(children[0])[0];
    std::set<size_t> ragged;
    const auto arm = [&](Term holds, NodeId text, Values& lengths) {
        const FactScope facts(checks_.facts());
        checks_.facts().assume(holds);
        const size_t age = out_.age();
        const auto read = [&] {
            Values results = value(text);
            for (Term& each : results) {
                const Term length =
                    lengths.emplace_back(rank_of(each) > 0 ? length_of(each) : Term());
                const Term capacity = length ? out_.capacity_for(length, age) : Term();
                if (!capacity) continue;
                each = library.padded(each, capacity);
                ragged.insert(lengths.size() - 1);
            }
            return results;
        };
        return body(read, regular(text));
    };
    Values lengths;
    Values other_lengths;
    Body then = arm(condition, children[1], lengths);
    Body otherwise =
        children.size() > 2 ? arm(negation(condition), children[2], other_lengths) : Body();
    for (const size_t i : ragged) {
        then.results.push_back(lengths[i]);
        otherwise.results.push_back(other_lengths[i]);
    }
    return trimmed(
        node, ragged,
        out_.results(node,
                     Branch{condition, then.term(context_), otherwise.term(context_)}.term()));
}

// The lengths of the ragged ones come last among the values.
Values ArrayDesugarer::trimmed(NodeId node, const std::set<size_t>& ragged, Values values) {
    for (auto i = ragged.rbegin(); i != ragged.rend(); ++i) {
        values[*i] = ArrayLibrary(out_, node).trimmed(values[*i], values.back());
        values.pop_back();
    }
    return values;
}

// Only the body shows which parts of the state a filter resizes, so it is read again once it has.
Values ArrayDesugarer::repeat(NodeId node, Nodes children) {
    ArrayLibrary library(out_, node);
    const Values first = value(children[1]);
    const Subscript range = subscripts(children.subspan(3, 1))[0];
    std::set<size_t> ragged;
    Values capacities(first.size());
    const auto carried = [&](Values state) {
        for (const size_t i : ragged) {
            state.push_back(length_of(state[i]));
            checks_.fits(node, state.back(), capacities[i]);
            state[i] = library.padded(state[i], capacities[i]);
        }
        return state;
    };
    for (Values initial = first;; initial = carried(first)) {
        const size_t age = out_.age();
        const size_t known = ragged.size();
        Function step;
        step.body = body([&] {
            const Values counter = bind_parameters(children[2], {range.begin});
            const auto named =
                taken_apart(names_, children[0], values_of(Terms(initial).first(first.size())));
            std::vector<Values> parameters;
            for (const auto& [word, model] : named)
                parameters.push_back(parameters_like(tree_.text(word), model));
            parameters.push_back(parameters_like("length", values_of(Terms(initial).last(known))));
            step.parameters = joined<Term>({counter, joined(parameters)});
            for (auto& [word, state] :
                 taken_apart(names_, children[0], trimmed(node, ragged, joined(parameters))))
                locals_.bind(tree_.text(word), std::move(state));
            Values next = value(children[4]);
            for (size_t i = 0; i < first.size(); i++) {
                const Term most =
                    rank_of(next[i]) > 0 ? out_.capacity_for(length_of(next[i]), age) : Term();
                if (most && ragged.insert(i).second)
                    capacities[i] =
                        most == length_of(first[i]) ? most : max(most, length_of(first[i]));
            }
            if (ragged.size() > known) return next;
            next = carried(next);
            checks_.same_shapes(children[4], initial, next);
            return next;
        });
        if (ragged.size() == known)
            return trimmed(
                node, ragged,
                out_.results(
                    node, Repeat{step.term(context_), initial, {range.begin, range.end}}.term()));
        if ((nodes_read_ += static_cast<uint32_t>(node) - tree_[node].first) > max_inlined_nodes)
            names_.fail(node, "loops whose state changes its length are nested too deep");
    }
}

// A loop for each counter from `depth` on. Only the value says what type their one state has.
Values ArrayDesugarer::reduction(const ReductionCall& written, size_t depth,
                                 const std::function<Term(Term model)>& start) {
    const ReductionCall::Counter& counter = written.counters[depth];
    const Range range{shared(counter.begin).front(), shared(counter.end).front()};
    Function step;
    step.body = body([&] {
        step.parameters = bind_parameters(counter.word, {range.begin});
        const auto state = [&](Term model) {
            return step.parameters.emplace_back(parameters_like("total", {model}).front());
        };
        if (depth + 1 < written.counters.size()) return reduction(written, depth + 1, state);
        const Term next = scalar(written.value);
        return Values{make(written.op, {state(next), next})};
    });
    const Term first = start(step.body.results.front());
    return out_.results(written.name, Repeat{step.term(context_), {first}, range}.term());
}

Values ArrayDesugarer::sweep(NodeId node, Nodes children) {
    const Term width = size(tree_.children(children[1]).back());
    Function step;
    step.body = body([&] {
        sweep_age_ = out_.age();
        step.parameters = bind_parameters(children[0], {width});
        return scope(children[2], [&](NodeId last) {
            if (is_control(tree_.form(last))) return value(last);
            Values sinks;
            for (const NodeId each : tuple_parts(tree_, last)) sinks.push_back(sink(each));
            return sinks;
        });
    });
    return out_.bound(node, SweepOp{step.term(context_), width}.term());
}

Term ArrayDesugarer::invariant(NodeId node, Term term) {
    if (out_.mentions_younger(term, sweep_age_.value_or(0)))
        names_.fail(node, "this must be the same throughout the sweep",
                    "compute it before the sweep");
    return term;
}

Term ArrayDesugarer::sink(NodeId node) {
    const Op op = sink_called_by(tree_, node)->op;
    const std::vector<NodeId> children = tree_.children(node);
    const Nodes arguments = Nodes(children).subspan(1);
    const Values values = value(arguments.back());
    if (op == Op::Each || op == Op::Kept) {
        checks_.regular(arguments.back(), values, sweep_age_.value_or(0));
        return op == Op::Each ? array_op(op, values) : over(op, scalar(arguments[0]), values);
    }
    if (op == Op::Scattered) {
        const Values array = shared(arguments[0]);
        checks_.same_shapes(arguments[2], rows(array), values);
        return array_op(op, {invariant(arguments[0], array[0]), scalar(arguments[1]), values[0]});
    }
    Values operands = combiner(arguments, values, values);
    invariant(node, list(context_, Terms(operands).first(2)));
    if (op == Op::Binned)
        operands.insert(operands.end(),
                        {invariant(arguments[2], size(arguments[2])), scalar(arguments[3])});
    return array_op(op, operands);
}

}  // namespace pleat
