#include "core/elaborate/array_desugar.h"

#include <fmt/format.h>

#include "core/elaborate/array_library.h"
#include "core/elaborate/statements.h"
#include "core/ir/neutral.h"
#include "core/ir/tuples.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

Values parts_of(Term scalar) {
    Values parts(scalar.context().parts(scalar.type()).size());
    for (size_t i = 0; i < parts.size(); i++) parts[i] = part(scalar, i);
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
    case Form::Annotated: return name(children.front());
    case Form::Call: return call(node, children);
    case Form::Index: return indexed(node, children.front(), children.subspan(1));
    case Form::Subscript: {
        const auto [array, written] = SubscriptSyntax::of(children);
        Values arrays = value(array);
        return subscripted(node, std::move(arrays), subscripts(tree_.children(written)));
    }
    case Form::Tuple: {
        std::vector<Values> parts;
        for (const NodeId each : children) parts.push_back(value(each));
        return joined(parts);
    }
    case Form::Listed: return gathered(node, children);
    case Form::Part: {
        const auto [whole, number] = PartSyntax::of(children);
        return {value(whole)[literal_value(tree_.text(number), Elem::U16)->bits]};
    }
    case Form::LetIn:
        return locals_.scoped([&] {
            while (tree_.form(node) == Form::LetIn) {
                const auto [binding, rest] = LetInSyntax::of(tree_, node);
                item(binding);
                node = rest;
            }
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
    const Term size = shared(node).front();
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
    const std::string_view called = is_call ? tree_.text(children.front()) : "";
    std::vector<Values> given;
    for (const NodeId each : children.subspan(is_call ? 1 : 0)) given.push_back(value(each));
    if (called == "uses") return {context_.make(Op::Uses, Elem::Bool, joined(given))};
    if (called != "select" || given.back().size() == 1)
        return {names_.build_over(node, joined(given))};
    const auto [condition, then, otherwise] = leading<3>(given);
    Values chosen(then.size());
    for (size_t i = 0; i < chosen.size(); i++)
        chosen[i] = select(condition.front(), then[i], otherwise[i]);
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
        const auto [element, assigned] = AssignSyntax::of(children);
        const std::vector<NodeId> target = tree_.children(element);
        const Op op = tree_.form(node) == Form::AddInto ? Op::AddInto : Op::PutInto;
        return out_.add(array_op(op, {name(target.front()).front(),
                                      list(context_, scalars_from(target, 1)), scalar(assigned)}));
    }
    case Form::Require: return checks_.requirement(node, scalar(children.front()));
    case Form::Check: {
        const auto written = CheckSyntax::of(children);
        const Term condition = scalar(written.condition);
        const Values shown = scalars_from(children, 2);
        return out_.add(names_.placed(
            node, check(condition, check_message(names_, written.message, shown.size()), shown)));
    }
    default:
        const auto [pattern, bound] = AssignSyntax::of(children);
        for (auto& [word, values] : taken_apart(names_, pattern, let(pattern, bound)))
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
            values[i] = out_.bound(value, values[i]).front();
    }
    return values;
}

// Subscripts.

std::vector<ArrayDesugarer::Subscript> ArrayDesugarer::subscripts(Nodes nodes) {
    std::vector<Subscript> all;
    for (const NodeId node : nodes) {
        const std::vector<NodeId> ends = tree_.children(node);
        all.push_back(
            tree_.form(node) == Form::Range
                ? Subscript{node, shared(ends.front()).front(), shared(ends.back()).front()}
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
                                    : out_.results(node, view).front();
    }
    return arrays;
}

// A part of a stage is a nest of maps that read it.
Values ArrayDesugarer::stage_window(NodeId node, Term stage, std::span<const Subscript> rest,
                                    Values coordinates) {
    if (rest.empty()) return parts_of(read(stage, coordinates));
    const Subscript first = rest.front();
    rest = rest.subspan(1);
    coordinates.push_back(first.begin);
    if (!first.end) return stage_window(node, stage, rest, coordinates);
    checks_.runs_forward(node, {first.begin, first.end});
    const Term indices = array_op(Op::Iota, {collected_size(first.end - first.begin)});
    const Term index = out_.parameter("i", first.begin);
    coordinates.back() = index + first.begin;
    const Function inner{{index}, body([&] {
                             return stage_window(rest.empty() ? node : rest.front().node, stage,
                                                 rest, coordinates);
                         })};
    return out_.results(node, array_op(Op::Map, {inner.term(context_), indices}));
}

Values ArrayDesugarer::with(NodeId node, Nodes children) {
    const auto written = WithSyntax::of(children);
    Values changed = value(written.array);
    Values indices;
    for (const NodeId each : tree_.children(written.coordinates)) indices.push_back(scalar(each));
    Values places = changed;
    for (Term& place : places) {
        for (const Term index : indices) {
            checks_.index(written.coordinates, index, length_of(place));
            place = row(place, index);
        }
    }
    const Values given = value(written.value);
    checks_.same_shapes(written.value, places, given);
    for (size_t i = 0; i < changed.size(); i++)
        changed[i] = out_.results(node, With{changed[i], indices, given[i]}.term()).front();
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
    const NamedFunction* named =
        tree_.form(node) == Form::Lambda ? nullptr : &top_.functions.at(tree_.text(node));
    if (named != nullptr && named->lambda.is(Op::Var)) return named->lambda;
    Function function;
    const auto read = [&] {
        if (named != nullptr)
            return call_named(node, *named,
                              function.parameters = parameters_like("x", joined(models)));
        const auto lambda = LambdaSyntax::of(tree_, node);
        for (const auto& [word, model] : handed_to(names_, lambda.parameters, models)) {
            const Values own = bind_parameters(word, model);
            if (!own.empty()) out_.declared[variable_of(own.front())] = tree_.where(node);
            function.parameters.insert(function.parameters.end(), own.begin(), own.end());
        }
        return value(lambda.body);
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
    const auto parts = FunctionSyntax::of(tree_, node);
    nodes_read_ = static_cast<uint32_t>(node) - tree_[node].first;
    Values sizes;
    std::vector<Values> parameters;
    bool is_ragged = false;
    const Body inside = body([&] {
        for (const NodeId declaration : tree_.children(parts.parameters)) {
            const auto fields = DeclarationSyntax::of(tree_, declaration);
            const std::vector<NodeId> shape = dimensions_in(tree_, tree_.children(fields.shape));
            for (const NodeId each : shape) {
                const std::string_view text = tree_.text(each);
                if (tree_.form(each) == Form::Name && !top_.has(text) && !locals_.find(text))
                    sizes.push_back(bind_parameters(each, {context_.index(0)}).front());
            }
            parameters.push_back(bind_parameters(fields.name, declared(fields.elements, shape)));
            if (!out_.take_items().empty())
                names_.fail(declaration, "a size cannot depend on the contents of an array");
        }
        const size_t age = out_.age();
        Values results = value(parts.body);
        for (const Term each : results) {
            const bool is_counted = rank_of(each) > 0 && out_.capacity_for(length_of(each), age);
            checks_.regular(parts.name, is_counted ? rows({each}) : Values{each}, age);
            is_ragged |= is_counted;
        }
        if (const std::vector<NodeId> type = tree_.children(parts.result); !type.empty())
            checks_.same_shapes(
                parts.result, declared(type.front(), dimensions_in(tree_, Nodes(type).subspan(1))),
                results);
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
        shared(tree_.form(node) == Form::Call ? tree_.children(node).front() : node, arguments);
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
    const std::string_view name = tree_.text(children.front());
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
    if (is_users) given.resize(std::min(given.size(), parameter_count(tree_, arguments.front())));
    const Term called = function(arguments.front(), given,
                                 regular(arguments.front(), is_users ? 0 : operands.size()));
    return out_.results(node,
                        over(op, called, operands, is_users ? static_cast<int64_t>(symbol) : 0));
}

}  // namespace pleat
