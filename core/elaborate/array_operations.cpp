// The ArrayReader's functions, and whatever takes one.
#include <fmt/format.h>

#include <utility>

#include "core/elaborate/array_reader.h"

namespace pleat {

struct ArrayReader::Operation {
    std::string_view usage;
    Op op;
    size_t arguments;
    bool takes_more;
    Value (ArrayReader::*read)(NodeId, Op, Children);  // Null for a view.
};

const ArrayReader::Operation* ArrayReader::operation_named(std::string_view name) {
    using R = ArrayReader;
    static constexpr std::array operations{
        Operation{"map(|x| value, xs, ...)", Op::Map, 2, true, &R::map},
        Operation{"filter(|x| condition, xs, ...)", Op::Filter, 2, true, &R::map},
        Operation{"reduce(|a, b| value, neutral, xs, ...)", Op::Reduce, 3, true, &R::reduce},
        Operation{"scan(|a, b| value, neutral, xs, ...)", Op::Scan, 3, true, &R::reduce},
        Operation{"scatter(array, indices, values)", Op::Scatter, 3, false, &R::scatter},
        Operation{"hist(|a, b| value, neutral, bins, indices, values, ...)", Op::Hist, 5, true,
                  &R::hist},
        Operation{"stream(|state, chunk| value, first, size, xs, ...)", Op::Repeat, 4, true,
                  &R::stream},
        Operation{"accumulate(|acc| block, array)", Op::Accumulate, 2, false, &R::accumulate},
        Operation{"apply(|x| value, x, ...)", Op::Apply, 2, true, &R::apply},
        Operation{"running(|a, b| value, neutral, x)", Op::Running, 3, false, &R::running},
        Operation{"iota(n)", Op::Iota, 1, false, nullptr},
        Operation{"replicate(n, value)", Op::Replicate, 2, false, nullptr},
        Operation{"transpose(xs)", Op::Transpose, 1, false, nullptr},
        Operation{"reshape(xs, size, ...)", Op::Reshape, 2, true, nullptr},
        Operation{"length(xs)", Op::Length, 1, false, nullptr},
    };
    const auto* found = std::ranges::find(operations, name, [](const Operation& each) {
        return each.usage.substr(0, each.usage.find('('));
    });
    return found == operations.end() ? nullptr : found;
}

// An `op` that a rule file declares keeps its name, whatever that is.
bool ArrayReader::is_array_call(std::string_view name) {
    const Symbol symbol = context_.intern(name);
    return functions_.contains(name) || context_.higher_order(symbol) != nullptr ||
           (operation_named(name) != nullptr && context_.definitions(symbol).empty());
}

ArrayReader::Value ArrayReader::call(NodeId node, Children children, size_t rank_hint) {
    const std::string_view name = tree_.text(children[0]);
    const Children arguments = children.subspan(1);
    const bool is_variable = function_variables_.contains(name);
    if (!is_variable && !is_array_call(name)) return scalar_operator(node, children);
    if (is_variable || functions_.contains(name)) {
        std::vector<Value> given;
        for (const NodeId each : arguments) given.push_back(value(each));
        if (!is_variable) return call_named(node, functions_.at(name), joined(given));
        const Closure called = function(children[0], given, nullptr);
        Values operands = terms_of(joined(given));
        operands.insert(operands.begin(), called.term);
        return results(node, array_op(Op::Apply, operands), called.results);
    }
    if (context_.higher_order(context_.intern(name)) != nullptr) {
        if (arguments.size() < 2)
            names_.fail(node, fmt::format("'{}' takes a function and its arguments", name));
        return apply(node, Op::Higher, arguments);
    }
    const Operation& operation = *operation_named(name);
    if (arguments.size() < operation.arguments ||
        (arguments.size() > operation.arguments && !operation.takes_more))
        names_.fail(children[0],
                    fmt::format("'{}' cannot take {} argument{}", name, arguments.size(),
                                arguments.size() == 1 ? "" : "s"),
                    fmt::format("write {}", operation.usage));
    return operation.read == nullptr ? view(node, operation.op, arguments, rank_hint)
                                     : (this->*operation.read)(node, operation.op, arguments);
}

// The parameters are the last variables to have been made.
ArrayReader::Closure ArrayReader::closure(const Value& parameters,
                                          const std::function<Value()>& read,
                                          const Demand& demand) {
    const size_t first_inner = born_.size() - std::min(parameters.size(), born_.size());
    std::vector<Term> outer = std::exchange(items_, {});
    const std::optional<size_t> sweep_start = std::exchange(sweep_start_, std::nullopt);
    const size_t mark = local_names_.size();
    const size_t checks = checked_order_.size();
    Value results = read();
    if (demand) demand(results, first_inner);
    unbind_after(mark);
    for (; checked_order_.size() > checks; checked_order_.pop_back())
        checked_.erase(checked_order_.back());
    sweep_start_ = sweep_start;
    const Function function{terms_of(parameters),
                            {std::exchange(items_, std::move(outer)), terms_of(results)}};
    return {function.term(context_), std::move(results)};
}

// Each model gives the type and shape of a parameter.
ArrayReader::Closure ArrayReader::function(NodeId node, std::vector<Value> models,
                                           const Demand& demand, bool takes_accumulator) {
    const std::string_view text = tree_.text(node);
    const Value all = joined(models);
    if (functions_.contains(text)) {
        const Value parameters = parameters_like("x", all);
        return closure(
            parameters, [&] { return call_named(node, functions_.at(text), parameters); }, demand);
    }
    if (tree_.form(node) <= Form::Name && tree_.form(node) != Form::Whole &&
        tree_.form(node) != Form::Decimal && names_.in_pattern()) {
        if (is_constant_name(text) ||
            (rule_variables_.contains(text) && !function_variables_.contains(text)))
            names_.fail(node, fmt::format("'{}' stands for a value, not a function", text));
        for (const Leaf& leaf : all) single(node, {leaf}, 0);
        require_same_kind(node, function_variables_.try_emplace(text, all).first->second, all);
        const Value result = rule_variable(node, 0);
        if (demand) demand(result, 0);
        return {result[0].term, result};
    }
    if (tree_.form(node) != Form::Lambda)
        names_.fail(node, "expected a function",
                    "write one as in |x| x + 1, or name one that a def gives");
    const std::vector<NodeId> children = tree_.children(node);
    const std::vector<NodeId> patterns = tree_.children(children[0]);
    if (patterns.size() != models.size()) {
        if (patterns.size() != all.size())
            names_.fail(
                children[0],
                fmt::format("this function has {} parameter{}, but is handed {}", patterns.size(),
                            patterns.size() == 1 ? "" : "s", models.size()));
        models.clear();
        for (const Leaf& leaf : all) models.push_back({leaf});
    }
    std::vector<NodeId> words;
    std::vector<Value> parameters;
    for (size_t i = 0; i < patterns.size(); i++) {
        const std::vector<Value> parts = taken_apart(patterns[i], models[i]);
        for (size_t j = 0; j < parts.size(); j++) {
            const NodeId word = words_of(patterns[i])[j];
            const auto is_same = [&](NodeId other) {
                return tree_.text(other) == tree_.text(word);
            };
            if (tree_.text(word) != "_" && std::ranges::any_of(words, is_same))
                names_.fail(word, "duplicate name of a parameter");
            parameters.push_back(parameters_like(tree_.text(words.emplace_back(word)), parts[j]));
            // A guard names the parameter too, from outside the function.
            if (names_.in_pattern())
                rule_variables_.try_emplace(tree_.text(word), parameters.back()[0]);
            if (!is_trial_) declared[variable_of(parameters.back()[0].term)] = tree_.where(node);
        }
    }
    const auto read = [&] {
        for (size_t i = 0; i < words.size(); i++)
            bind(words[i], {parameters[i], takes_accumulator});
        return value(children[1]);
    };
    return closure(joined(parameters), read, demand);
}

void ArrayReader::read_function(NodeId definition) {
    const std::vector<NodeId> parts = tree_.children(definition);
    const std::vector<NodeId> result_type = tree_.children(parts[2]);
    StatementReader types(names_);
    const auto declared_value = [&](NodeId elements, Children shape) {
        Shape sizes;
        for (const NodeId each : shape.empty() ? std::vector<NodeId>() : tree_.children(shape[0]))
            sizes.push_back(scalar(each, Elem::Index));
        if (sizes.size() > max_rank)
            names_.fail(elements, fmt::format("an array has at most {} dimensions", max_rank));
        Values models;
        for (const Elem elem : context_.parts(types.element_type(elements)))
            models.push_back(whole(context_.variable("_", Layout{elem, sizes}.type()), sizes));
        return settled(models);
    };
    NamedFunction function{};
    read_twice(definition, definition, [&] {
        nodes_read_ = static_cast<uint32_t>(definition) - tree_[definition].first;
        std::vector<Value> sizes;
        std::vector<Value> parameters;
        for (const NodeId declaration : tree_.children(parts[1])) {
            const std::vector<NodeId> fields = tree_.children(declaration);
            const std::vector<NodeId> shape = tree_.children(fields[2]);
            for (const NodeId each : shape.empty() ? shape : tree_.children(shape[0])) {
                const std::string_view text = tree_.text(each);
                if (tree_.form(each) != Form::Name || has_meaning(text) || !locals_[text].empty())
                    continue;
                bind(each, {sizes.emplace_back(
                               parameters_like(text, settled(std::array{context_.index(0)})))});
            }
            if (!locals_[tree_.text(fields[0])].empty())
                names_.fail(fields[0], "duplicate name of a parameter");
            bind(fields[0], {parameters.emplace_back(parameters_like(
                                tree_.text(fields[0]), declared_value(fields[1], shape)))});
            if (!items_.empty())
                names_.fail(declaration, "a size cannot depend on the contents of an array");
        }
        if (parameters.empty())
            names_.fail(parts[0], "a function needs a parameter", "name a value with const");
        const size_t first_local = born_.size();
        const auto demand = [&](const Value& results, size_t) {
            regular(parts[0])(results, first_local);
            if (!result_type.empty())
                require_alike(parts[2],
                              declared_value(result_type[0], Children(result_type).subspan(1)),
                              results);
        };
        function.sizes = sizes.size();
        function.lambda = closure(
                              joined({joined(sizes), joined(parameters)}),
                              [&] { return value(parts[3]); }, demand)
                              .term;
    });
    function.nodes = std::exchange(nodes_read_, 0);
    functions_[tree_.text(parts[0])] = function;
}

ArrayReader::Value ArrayReader::call_named(NodeId node, const NamedFunction& function,
                                           const Value& arguments) {
    const Terms parameters = function.lambda[0].operands().subspan(function.sizes);
    require_same_kind(node, settled(parameters), arguments);
    if (!is_trial_ && (nodes_read_ += function.nodes) > max_inlined_nodes)
        names_.fail(node, fmt::format("with its functions written out, the program has more than "
                                      "{} operators and operands",
                                      max_inlined_nodes));
    const Values given = terms_of(
        shared(tree_.form(node) == Form::Call ? tree_.children(node)[0] : node, arguments));
    TermMap<Term> values;
    for (size_t i = 0; i < given.size(); i++) {
        if (rank_of(given[i]) == 0) values[parameters[i]] = given[i];
        for (size_t d = 0; d < rank_of(given[i]); d++) {
            const Term declared_size = parameters[i][d + 1];
            const Term size = shape_of(given[i])[d];
            if (declared_size.is(Op::Var) && born_.contains(declared_size) &&
                std::ranges::count(function.lambda[0].operands(), declared_size) > 0)
                values.try_emplace(declared_size, size);
            require_same_size(node, substitute(declared_size, values), size);
        }
    }
    Values operands{function.lambda};
    for (const Term size : function.lambda[0].operands().first(function.sizes))
        operands.push_back(values.at(size));
    operands.insert(operands.end(), given.begin(), given.end());
    return results(node, array_op(Op::Apply, operands),
                   settled(Body::of(function.lambda[1]).results));
}

ArrayReader::Value ArrayReader::map(NodeId node, Op op, Children arguments) {
    std::vector<Value> models = zipped(arguments.subspan(1));
    const Value inputs = joined(models);
    for (Value& each : models) each = rows(each);
    const Closure each =
        function(arguments[0], models,
                 op == Op::Map ? regular(arguments[0])
                               : alike(arguments[0], settled(std::array{context_.truth(true)})));
    Values operands = terms_of(inputs);
    operands.insert(operands.begin(), each.term);
    return results(node, array_op(op, operands), op == Op::Map ? each.results : inputs);
}

// The function and the neutral element of an operator over values like these.
Values ArrayReader::combiner(NodeId function, NodeId neutral, const Value& rows) {
    const Value start = value(neutral);
    require_alike(neutral, rows, start);
    return {this->function(function, {start, start}, alike(function, start)).term,
            list(context_, terms_of(sweep_start_ ? shared(neutral, start) : start))};
}

ArrayReader::Value ArrayReader::reduce(NodeId node, Op op, Children arguments) {
    const Value inputs = joined(zipped(arguments.subspan(2)));
    Values operands = combiner(arguments[0], arguments[1], rows(inputs));
    operands.push_back(list(context_, terms_of(inputs)));
    return results(node, array_op(op, operands), inputs);
}

ArrayReader::Value ArrayReader::scatter(NodeId node, Op op, Children arguments) {
    Value changed = arrays(arguments[0]);
    const std::vector<Value> inputs = zipped(arguments.subspan(1));
    require_same_kind(arguments[1], settled(std::array{array_op(Op::Iota, {context_.index(0)})}),
                      inputs[0]);
    require_alike(arguments[2], rows(changed), rows(inputs[1]));
    const Term indices = (changed.size() > 1 ? shared(arguments[1], inputs[0]) : inputs[0])[0].term;
    for (size_t i = 0; i < changed.size(); i++)
        changed[i] = results(node, array_op(op, {changed[i].term, indices, inputs[1][i].term}),
                             {changed[i]})[0];
    return changed;
}

ArrayReader::Value ArrayReader::hist(NodeId node, Op op, Children arguments) {
    const Term bins = size(arguments[2]);
    const std::vector<Value> inputs = zipped(arguments.subspan(3));
    require_same_kind(arguments[3], settled(std::array{array_op(Op::Iota, {bins})}), inputs[0]);
    const Value values = joined({inputs.begin() + 1, inputs.end()});
    Values operands = combiner(arguments[0], arguments[1], rows(values));
    operands.insert(operands.end(), {list(context_, terms_of(values)), bins, inputs[0][0].term});
    return results(node, array_op(op, operands), values);
}

// A stream is a loop over slices. Results after the state are pieces, which are scattered into
// arrays that the loop also carries.
ArrayReader::Value ArrayReader::stream(NodeId node, Op op, Children arguments) {
    if (names_.in_pattern()) names_.fail(node, "a rule cannot hold a stream");
    Value first = value(arguments[1]);
    const Term size = shared(arguments[2], {{scalar(arguments[2], Elem::Index), {}}})[0].term;
    add_check(check(0 < size, fmt::format("the chunk size {{}} {} is not positive", at_line(node)),
                    {size}));
    std::vector<Value> models = zipped(arguments.subspan(3));
    for (size_t i = 0; i < models.size(); i++) models[i] = shared(arguments[3 + i], models[i]);
    const Term zero = context_.index(0);
    const Term width = shape_of(models[0][0].term)[0];

    Value parameters = parameters_like("chunk", settled(std::array{zero}));
    const Term begin = parameters[0].term * size;
    const Term end = min(begin + size, width);
    const Value state = parameters_like("state", first);
    parameters = joined({parameters, state});
    for (Value& group : models) {
        for (Leaf& leaf : group) leaf.term = array_op(Op::Slice, {leaf.term, zero, begin, end});
    }
    const Term length = shape_of(models[0][0].term)[0];
    models.insert(models.begin(), state);
    const auto demand = [&](const Value& results, size_t) {
        require_alike(arguments[0], state,
                      Value(results.begin(),
                            results.begin() + std::min(std::ssize(state), std::ssize(results))));
        for (const Leaf& piece : std::span(results).subspan(state.size())) {
            if (rank_of(piece.term) == 0)
                names_.fail(arguments[0],
                            "what follows the state in a stream's result must be arrays of the "
                            "chunk's length");
            require_same_size(arguments[0], length, shape_of(piece.term)[0]);
            regular(arguments[0])(rows({piece}), is_trial_ ? 0 : born_.at(parameters[0].term));
        }
    };
    const Closure step = function(arguments[0], models, demand);
    Function body = Function::of(step.term);
    const Values given = terms_of(joined(models));
    for (size_t i = given.size(); i-- > 0;)
        body.body.items.insert(body.body.items.begin(), binding(body.parameters[i], given[i]));
    for (size_t i = state.size(); i < step.results.size(); i++) {
        const Leaf piece = step.results[i];
        Term blank = context_.constant({piece.term.elem(), 0});
        const Shape shape = shape_of(piece.term);
        for (size_t d = shape.size(); d-- > 0;)
            blank = array_op(Op::Replicate, {d == 0 ? width : shape[d], blank});
        first.push_back({blank, piece.slot});
        parameters.push_back(parameters_like("pieces", {first.back()})[0]);
        body.body.results[i] = array_op(
            Op::Scatter,
            {parameters.back().term,
             array_op(Op::Slice, {array_op(Op::Iota, {width}), zero, begin, end}), piece.term});
    }
    body.parameters = terms_of(parameters);
    return results(node,
                   array_op(op, {body.term(context_), list(context_, terms_of(first)), zero,
                                 (width + size - 1) / size}),
                   first);
}

ArrayReader::Value ArrayReader::accumulate(NodeId node, Op op, Children arguments) {
    const Value array = arrays(arguments[1]);
    if (array.size() != 1 || tree_.form(arguments[0]) != Form::Lambda)
        names_.fail(node, "expected a function that is written out, and one array");
    accumulators_++;
    const Closure adding = function(arguments[0], {array}, regular(arguments[0]), true);
    accumulators_--;
    return results(node, array_op(op, {adding.term, array[0].term}),
                   joined({array, adding.results}));
}

// A user's operator may take further arguments after those of its function.
ArrayReader::Value ArrayReader::apply(NodeId node, Op op, Children arguments) {
    std::vector<Value> given;
    for (const NodeId each : arguments.subspan(1)) given.push_back(shared(each, value(each)));
    Values operands = terms_of(joined(given));
    if (op == Op::Higher && tree_.form(arguments[0]) == Form::Lambda)
        given.resize(
            std::min(given.size(), tree_.children(tree_.children(arguments[0])[0]).size()));
    if (op == Op::Higher && accumulators_ > 0)
        names_.fail(node, "this operator cannot be used inside accumulate");
    const size_t first_local = born_.size() + (op == Op::Apply ? joined(given).size() : 0);
    const Closure called = function(arguments[0], given, [&](const Value& results, size_t) {
        regular(arguments[0])(results, first_local);
    });
    operands.insert(operands.begin(), called.term);
    const Symbol name =
        op == Op::Higher ? context_.intern(tree_.text(tree_.children(node)[0])) : Symbol();
    return results(node, array_op(op, operands, static_cast<int64_t>(name)), called.results);
}

}  // namespace pleat
