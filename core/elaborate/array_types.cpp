#include "core/elaborate/array_types.h"

#include <fmt/format.h>

#include <utility>

#include "core/elaborate/statements.h"

#include "core/elaborate/reduction_call.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

using Kind = ArrayTyper::Kind;

constexpr int deepest_expression = 2 * max_nesting;

Kind with_rank_changed(Kind kind, int change) {
    for (auto& part : kind) part.rank += change;
    return kind;
}
Kind stacked(Kind rows) {
    return with_rank_changed(std::move(rows), 1);
}

std::string has_other_rank(size_t rank, size_t given) {
    return fmt::format("this array has {} dimensions, not {}", rank, given);
}

}  // namespace

ArrayTyper::ArrayTyper(Elaborator& names, const ArrayNames& top, NodeId first, NodeId last)
    : names_(names), tree_(names.tree()), top_(top) {
    names.restart_over(first, last);
}

Kind ArrayTyper::kind_of(Type type) {
    Kind kind;
    for (const Elem elem : names_.context().parts(type.is_array() ? type.element() : type))
        kind.push_back(
            {names_.slot_of(elem), static_cast<size_t>(type.is_array() ? type.rank : 0)});
    return kind;
}

Kind ArrayTyper::kind_of(Terms terms) {
    Kind kind;
    for (const Term each : terms) kind.push_back({names_.slot_of(each.elem()), rank_of(each)});
    return kind;
}

void ArrayTyper::require(NodeId node, const Kind& wanted, const Kind& given) {
    const auto compare = [&](std::string_view what, size_t needed, size_t had) {
        if (had != needed)
            names_.fail(node, fmt::format("type clash: a value of {}, where one of {} is needed",
                                          counted(had, what), needed));
    };
    compare("part", wanted.size(), given.size());
    for (size_t i = 0; i < wanted.size(); i++) {
        compare("dimension", wanted[i].rank, given[i].rank);
        names_.unify(node, wanted[i].slot, given[i].slot);
    }
}

ArrayTyper::Part ArrayTyper::single(NodeId node, const Kind& kind) {
    if (kind.size() != 1)
        names_.fail(node,
                    kind.empty() ? "this has no value" : "expected one value here, not a tuple");
    if (kind.front().rank > 0)
        names_.fail(node, "an array is not a value", "index it, as in a[i], or use map");
    return kind.front();
}

void ArrayTyper::scalar(NodeId node, Elem elem) {
    names_.unify(node, names_.slot_of(elem), single(node, value(node)).slot);
}

Kind ArrayTyper::arrays(NodeId node, size_t rank) {
    Kind kind = value(node, rank);
    if (kind.empty()) names_.fail(node, "this has no value");
    if (!std::ranges::all_of(kind, &Part::rank)) names_.fail(node, "expected an array");
    return kind;
}

std::vector<Kind> ArrayTyper::rows(Nodes nodes) {
    std::vector<Kind> all;
    for (const NodeId each : nodes) all.push_back(with_rank_changed(arrays(each), -1));
    return all;
}

std::vector<Kind> ArrayTyper::each_value(Nodes nodes) {
    std::vector<Kind> all;
    for (const NodeId each : nodes) all.push_back(value(each));
    return all;
}

Kind ArrayTyper::value(NodeId node, size_t rank_hint) {
    if (++depth_ > deepest_expression)
        names_.fail(
            node,
            fmt::format("this expression is more than {} operations deep", deepest_expression),
            "name inner parts with let");
    Kind kind = value_of_form(node, rank_hint);
    if (std::ranges::any_of(kind, [](const Part& part) { return part.rank > max_rank; }))
        names_.fail(node, fmt::format("an array has at most {} dimensions", max_rank));
    depth_--;
    return kind;
}

Kind ArrayTyper::value_of_form(NodeId node, size_t rank_hint) {
    const std::vector<NodeId> owned = tree_.children(node);
    const Nodes children = owned;
    switch (tree_.form(node)) {
    case Form::Whole:
    case Form::Decimal:
    case Form::Operator:
    case Form::Reversed: return scalar_operator(node, children);
    case Form::Name: return name(node, rank_hint);
    case Form::Annotated: {
        const auto [word, type] = AnnotatedSyntax::of(children);
        Kind kind = name(word, rank_hint);
        for (const Part& part : kind)
            names_.unify(node, names_.slot_of(names_.type_named_by(type)), part.slot);
        return kind;
    }
    case Form::Call:
        return ReductionCall::is(tree_, node) ? reduction(node) : call(node, children, rank_hint);
    case Form::Index: return indexed(node, children.front(), children.subspan(1), rank_hint);
    case Form::Subscript: {
        const auto [array, written] = SubscriptSyntax::of(children);
        const std::vector<NodeId> subscripts = tree_.children(written);
        const size_t indices = indices_among(subscripts);
        return subscripted(node, arrays(array, std::max(subscripts.size(), rank_hint + indices)),
                           subscripts.size(), indices);
    }
    case Form::Tuple:
        return children.size() == 1 ? value(children.front(), rank_hint)
                                    : joined(each_value(children));
    case Form::Listed:
        if (children.empty())
            names_.fail(node, "an array that is written out needs a row",
                        "an empty one is replicate(0, v)");
        return stacked(alike(children, each_value(children)));
    case Form::Part: {
        const auto written = PartSyntax::of(children);
        const Kind whole = value(written.tuple);
        const std::optional<Scalar> number = literal_value(tree_.text(written.number), Elem::U16);
        if (whole.size() < 2) names_.fail(node, "only a tuple has parts");
        if (!number || std::cmp_greater_equal(number->bits, whole.size()))
            names_.fail(node,
                        fmt::format("this tuple has {} parts, numbered from 0", whole.size()));
        return {whole[number->bits]};
    }
    case Form::LetIn:
        // A chain of lets is as deep as it is long.
        return locals_.scoped([&] {
            while (tree_.form(node) == Form::LetIn) {
                const auto [binding, rest] = LetInSyntax::of(tree_, node);
                item(binding);
                node = rest;
            }
            return value(node, rank_hint);
        });
    case Form::Scope: return scope(node, [&](NodeId last) { return value(last, rank_hint); });
    case Form::With: {
        const auto written = WithSyntax::of(children);
        const std::vector<NodeId> indices = tree_.children(written.coordinates);
        Kind kind = arrays(written.array, std::max<size_t>(indices.size(), 1));
        for (const NodeId each : indices) scalar(each, Elem::Index);
        if (indices.empty()) names_.fail(written.coordinates, has_other_rank(kind.front().rank, 0));
        const Kind replaced =
            subscripted(written.coordinates, kind, indices.size(), indices.size());
        require(written.value, replaced, value(written.value));
        return kind;
    }
    case Form::Branch: {
        const auto written = BranchSyntax::of(children);
        scalar(written.condition, Elem::Bool);
        Kind then = body([&] { return value(written.then); });
        if (children.size() == 2 && !then.empty())
            names_.fail(node, "an if that has a value needs an else");
        if (children.size() > 2)
            require(children.back(), then, body([&] { return value(children.back()); }));
        return then;
    }
    case Form::Repeat: {
        const auto loop = RepeatSyntax::of(children);
        Kind first = value(loop.first);
        indices_among({&loop.range, 1});
        require(loop.body, first, body([&] {
                    bind(loop.counter, kind_of(Elem::Index));
                    for (const auto& [word, kind] : taken_apart(names_, loop.state, first))
                        bind(word, kind);
                    return value(loop.body);
                }));
        return first;
    }
    case Form::Sweep: return sweep(children);
    case Form::Lambda:
        names_.fail(node, "a function can only be handed to an operation, such as map");
    default: names_.fail(node, "expected a value here");
    }
}

// Names and scopes.

Kind ArrayTyper::name(NodeId word, size_t rank_hint) {
    const std::string_view text = tree_.text(word);
    if (const Local* local = locals_.find(text)) {
        if (local->is_accumulator)
            names_.fail(
                word,
                fmt::format("'{}' is an accumulator, which can only be added into or assigned to",
                            text),
                fmt::format("write {}[i] += v", text));
        return local->kind;
    }
    if (top_.values.contains(text)) return kind_of(top_.values.at(text));
    const Term meaning = names_.lookup(text);
    if (!meaning) return unbound(word, rank_hint);
    return meaning.type().is_array() ? indexed(word, word, {}, rank_hint) : kind_of(meaning.type());
}

Kind ArrayTyper::unbound(NodeId word, size_t) {
    const std::string_view text = tree_.text(word);
    names_.fail(word, fmt::format("unbound variable '{}'", text),
                top_.functions.contains(text) ? "it is a function; call it"
                                              : names_.nearest_name(text, locals_.all()));
}

Kind ArrayTyper::scope(NodeId node, const std::function<Kind(NodeId)>& last) {
    const std::vector<NodeId> children = tree_.children(node);
    return locals_.scoped([&] {
        for (const NodeId each : children) {
            if (is_item(tree_.form(each))) {
                item(each);
            } else if (each == children.back()) {
                return last(each);
            } else if (!value(each).empty()) {
                names_.fail(each, "this value is not used",
                            "name it with let; only a block's last expression is its value");
            }
        }
        return Kind();
    });
}

Kind ArrayTyper::body(const std::function<Kind()>& read) {
    const bool outer = std::exchange(is_in_sweep_, false);
    Kind kind = locals_.scoped(read);
    is_in_sweep_ = outer;
    return kind;
}

void ArrayTyper::item(NodeId node) {
    const std::vector<NodeId> children = tree_.children(node);
    const Form form = tree_.form(node);
    if (form == Form::AddInto || form == Form::Assign)
        return accumulation(children.front(), children.back(),
                            form == Form::AddInto ? numbers : scalars);
    if (form != Form::Require && form != Form::Check) return let(children.front(), children.back());
    scalar(children.front(), Elem::Bool);
    for (size_t i = 2; i < children.size(); i++) scalar(children[i], Elem::Index);
}

void ArrayTyper::let(NodeId pattern, NodeId value) {
    const Kind kind = this->value(value);
    if (kind.empty()) names_.fail(value, "this has no value");
    for (const auto& [word, part] : taken_apart(names_, pattern, kind)) bind(word, part);
}

// Scalars and subscripts.

Kind ArrayTyper::scalar_operator(NodeId node, Nodes children) {
    const bool is_call = tree_.form(node) == Form::Call;
    const Nodes nodes = children.subspan(is_call ? 1 : 0);
    const std::string_view called = is_call ? tree_.text(children.front()) : "";
    if (called == "load") names_.fail(node, "only flat IR has loads");
    const std::vector<Kind> operands = each_value(nodes);
    if (called == "select" && operands.size() == 3) {
        if (const auto [condition, then, otherwise] = leading<3>(operands); then.size() > 1) {
            require(node, kind_of(Elem::Bool), condition);
            require(node, then, otherwise);
            for (const Part& part : then) single(node, {part});
            return then;
        }
    }
    std::vector<Elaborator::Slot> slots(nodes.size());
    for (size_t i = 0; i < nodes.size(); i++) slots[i] = single(nodes[i], operands[i]).slot;
    return {{names_.infer_over(node, slots)}};
}

// The other subscripts are ranges.
size_t ArrayTyper::indices_among(Nodes subscripts) {
    size_t indices = 0;
    for (const NodeId node : subscripts) {
        const bool is_range = tree_.form(node) == Form::Range;
        for (const NodeId each : is_range ? tree_.children(node) : std::vector{node})
            scalar(each, Elem::Index);
        indices += is_range ? 0 : 1;
    }
    return indices;
}

Kind ArrayTyper::indexed(NodeId node, NodeId word, Nodes subscripts, size_t rank_hint) {
    const std::string_view text = tree_.text(word);
    const bool is_own = top_.values.contains(text) || locals_.find(text) != nullptr;
    const Term array = is_own ? Term() : names_.lookup(text);
    const size_t given = subscripts.size();
    const size_t indices = indices_among(subscripts);
    if (!array || !array.type().is_array())
        return subscripted(node, name(word, std::max(given, rank_hint + indices)), given, indices);
    const size_t rank = rank_of(array);
    const bool is_stage = !top_.stored.contains(array) || rank == 0;
    if (is_stage && (given > rank || (given < rank && !top_.shapes.contains(array)))) {
        names_.fail(
            node, fmt::format("'{}' has {} dimensions, not {}", text, rank, given),
            given < rank
                ? fmt::format(
                      "a stage has no size; give a range for each dimension, as in {}[0..n]", text)
                : "");
    }
    return subscripted(node, kind_of(array.type()), given, indices);
}

Kind ArrayTyper::subscripted(NodeId node, Kind kind, size_t subscripts, size_t indices) {
    for (Part& part : kind) {
        if (subscripts > part.rank)
            names_.fail(node, part.rank == 0 ? "this is not an array"
                                             : has_other_rank(part.rank, subscripts));
        part.rank -= indices;
    }
    return kind;
}

// Functions.

Kind ArrayTyper::function(NodeId node, const std::vector<Kind>& arguments) {
    if (const auto named = top_.functions.find(tree_.text(node)); named != top_.functions.end()) {
        const Function function = Function::of(named->second.lambda);
        require(node, kind_of(Terms(function.parameters).subspan(named->second.sizes)),
                joined(arguments));
        return kind_of(function.body.results);
    }
    if (tree_.form(node) != Form::Lambda)
        names_.fail(node, "expected a function",
                    "write one as in |x| x + 1, or name one that a def gives");
    const auto lambda = LambdaSyntax::of(tree_, node);
    return body([&] {
        std::unordered_set<std::string_view> seen;
        for (const auto& [word, kind] : handed_to(names_, lambda.parameters, arguments)) {
            if (tree_.text(word) != "_" && !seen.insert(tree_.text(word)).second)
                names_.fail(word, "duplicate name of a parameter");
            bind(word, kind);
        }
        return value(lambda.body);
    });
}

void ArrayTyper::definition(NodeId node) {
    const auto declared = [&](NodeId elements, const std::vector<NodeId>& sizes) {
        for (const NodeId each : sizes) scalar(each, Elem::Index);
        if (sizes.size() > max_rank)
            names_.fail(elements, fmt::format("an array has at most {} dimensions", max_rank));
        return kind_of(StatementReader(names_).element_type(elements).array(sizes.size()));
    };
    const auto parts = FunctionSyntax::of(tree_, node);
    if (tree_.children(parts.parameters).empty())
        names_.fail(parts.name, "a function needs a parameter", "name a value with const");
    for (const NodeId declaration : tree_.children(parts.parameters)) {
        const auto fields = DeclarationSyntax::of(tree_, declaration);
        const std::vector<NodeId> sizes = dimensions_in(tree_, tree_.children(fields.shape));
        for (const NodeId each : sizes) {
            const std::string_view text = tree_.text(each);
            if (tree_.form(each) == Form::Name && !top_.has(text) && locals_.find(text) == nullptr)
                bind(each, kind_of(Elem::Index));
        }
        if (locals_.find(tree_.text(fields.name)) != nullptr)
            names_.fail(fields.name, "duplicate name of a parameter");
        bind(fields.name, declared(fields.elements, sizes));
    }
    const Kind result = value(parts.body);
    if (const std::vector<NodeId> type = tree_.children(parts.result); !type.empty())
        require(parts.result, declared(type.front(), dimensions_in(tree_, Nodes(type).subspan(1))),
                result);
}

Kind ArrayTyper::reduction(NodeId call) {
    const ReductionCall written = ReductionCall::of(names_, call);
    return body([&] {
        for (const ReductionCall::Counter& each : written.counters) {
            scalar(each.begin, Elem::Index);
            scalar(each.end, Elem::Index);
            bind(each.word, kind_of(Elem::Index));
        }
        const Part result = single(written.value, value(written.value));
        names_.unify(written.value, names_.new_slot(numbers, 1), result.slot);
        return Kind{result};
    });
}

Kind ArrayTyper::call(NodeId node, Nodes children, size_t rank_hint) {
    if (!top_.is_operation(names_, node)) return scalar_operator(node, children);
    const std::string_view name = tree_.text(children.front());
    const Nodes arguments = children.subspan(1);
    if (top_.functions.contains(name)) return function(children.front(), each_value(arguments));
    if (names_.context().higher_order(names_.context().intern(name)) != nullptr) {
        if (arguments.size() < 2)
            names_.fail(node, fmt::format("'{}' takes a function and its arguments", name));
        if (accumulators_ > 0) names_.fail(node, "this operator cannot be used inside accumulate");
        // A user's operator may take further arguments after those of its function.
        std::vector<Kind> given = each_value(arguments.subspan(1));
        given.resize(std::min(given.size(), parameter_count(tree_, arguments.front())));
        return function(arguments.front(), given);
    }
    const ArrayOperation& called = *operation_named(name);
    if (arguments.size() < called.arguments ||
        (arguments.size() > called.arguments && !called.takes_more))
        names_.fail(children.front(),
                    fmt::format("'{}' cannot take {}", name, counted(arguments.size(), "argument")),
                    fmt::format("write {}", called.usage));
    if (called.derived != Derived::No) return derived(called.derived, arguments);
    return operation(node, called.op, arguments, rank_hint);
}

// Operations.

Kind ArrayTyper::operation(NodeId node, Op op, Nodes arguments, size_t rank_hint) {
    switch (op) {
    case Op::Map: return stacked(function(arguments.front(), rows(arguments.subspan(1))));
    case Op::Filter: {
        const std::vector<Kind> inputs = rows(arguments.subspan(1));
        require(arguments.front(), kind_of(Elem::Bool), function(arguments.front(), inputs));
        return stacked(joined(inputs));
    }
    case Op::Reduce: return combined(arguments, joined(rows(arguments.subspan(2))));
    case Op::Scan: return stacked(combined(arguments, joined(rows(arguments.subspan(2)))));
    case Op::Running:
        if (!is_in_sweep_) names_.fail(node, "running belongs directly in a sweep", "use scan");
        return combined(arguments, value(arguments.back()));
    case Op::Scatter: {
        const auto [array, indices, values] = leading<3>(arguments);
        const auto [row, index, written] = leading<3>(rows(arguments));
        require(indices, kind_of(Type(Elem::Index).array(1)), stacked(index));
        require(values, row, written);
        return stacked(row);
    }
    case Op::Hist: {
        const auto [combine, neutral, bins_or_table, indices] = leading<4>(arguments);
        const Kind bins = value(bins_or_table);
        require(indices, kind_of(Type(Elem::Index).array(1)), arrays(indices));
        Kind table = stacked(combined(arguments, joined(rows(arguments.subspan(4)))));
        require(bins_or_table,
                std::ranges::any_of(bins, &Part::rank) ? table : kind_of(Elem::Index), bins);
        return table;
    }
    case Op::Repeat: return stream(arguments);
    case Op::Accumulate: return accumulate(node, arguments);
    case Op::Apply: return function(arguments.front(), each_value(arguments.subspan(1)));
    case Op::Length: arrays(arguments.front()); return kind_of(Elem::Index);
    case Op::Iota: scalar(arguments.front(), Elem::Index); return stacked(kind_of(Elem::Index));
    case Op::Replicate:
        scalar(arguments.front(), Elem::Index);
        return stacked(value(arguments.back(), std::max<size_t>(rank_hint, 1) - 1));
    case Op::Transpose: {
        Kind kind = arrays(arguments.front(), std::max<size_t>(rank_hint, 2));
        if (std::ranges::count(kind, size_t{1}, &Part::rank) > 0)
            names_.fail(arguments.front(),
                        "only an array of two or more dimensions can be transposed");
        return kind;
    }
    default: {
        Kind kind = arrays(arguments.front());
        const std::vector<NodeId> sizes = reshaped_sizes(tree_, arguments);
        for (const NodeId each : sizes) scalar(each, Elem::Index);
        if (sizes.empty() || sizes.size() > max_rank)
            names_.fail(node, fmt::format("an array has 1 to {} dimensions", max_rank));
        for (Part& part : kind) part.rank = sizes.size();
        return kind;
    }
    }
}

Kind ArrayTyper::derived(Derived which, Nodes arguments) {
    if (which == Derived::Concat) return stacked(alike(arguments, rows(arguments)));
    if (which == Derived::Stride) scalar(arguments.back(), Elem::Index);
    return arrays(arguments.front());
}

Kind ArrayTyper::alike(Nodes nodes, const std::vector<Kind>& kinds) {
    if (kinds.front().empty()) names_.fail(nodes.front(), "this has no value");
    for (size_t i = 1; i < nodes.size(); i++) require(nodes[i], kinds.front(), kinds[i]);
    return kinds.front();
}

// The first two arguments are the function and the neutral element of an operator on the values.
Kind ArrayTyper::combined(Nodes arguments, const Kind& values) {
    const auto [combine, neutral] = leading<2>(arguments);
    require(neutral, values, value(neutral));
    require(combine, values, function(combine, {values, values}));
    return values;
}

Kind ArrayTyper::stream(Nodes arguments) {
    const auto written = StreamArguments::of(arguments);
    const Kind state = value(written.state);
    scalar(written.chunk_size, Elem::Index);
    std::vector<Kind> given{state};
    for (const NodeId each : arguments.subspan(3)) given.push_back(arrays(each));
    Kind results = function(written.function, given);
    const auto pieces = results.begin() + std::min(std::ssize(state), std::ssize(results));
    require(written.function, state, {results.begin(), pieces});
    if (!std::ranges::all_of(pieces, results.end(), &Part::rank))
        names_.fail(written.function,
                    "what follows the state in a stream's result must be arrays of the chunk's "
                    "length");
    return results;
}

Kind ArrayTyper::accumulate(NodeId node, Nodes arguments) {
    const Kind array = arrays(arguments.back());
    if (array.size() != 1 || tree_.form(arguments.front()) != Form::Lambda)
        names_.fail(node, "expected a function that is written out, and one array");
    const auto lambda = LambdaSyntax::of(tree_, arguments.front());
    accumulators_++;
    const Kind others = body([&] {
        locals_.bind(tree_.text(handed_to<Part>(names_, lambda.parameters, {array}).front().first),
                     {array, true});
        return value(lambda.body);
    });
    accumulators_--;
    return joined<Part>({array, others});
}

void ArrayTyper::accumulation(NodeId target, NodeId amount, ElemSet allowed) {
    const std::vector<NodeId> parts = tree_.children(target);
    const Local* local =
        tree_.form(target) == Form::Index ? locals_.find(tree_.text(parts.front())) : nullptr;
    if (local == nullptr || !local->is_accumulator)
        names_.fail(target,
                    allowed == numbers ? "only an element of an accumulator can be added into"
                                       : "only an element of an accumulator can be assigned to",
                    "make one with accumulate(|acc| ..., array)");
    const Part array = local->kind.front();
    for (const NodeId each : Nodes(parts).subspan(1)) scalar(each, Elem::Index);
    if (parts.size() - 1 != array.rank)
        names_.fail(target, has_other_rank(array.rank, parts.size() - 1));
    const Part added = single(amount, value(amount));
    names_.unify(amount, array.slot, added.slot);
    names_.unify(amount, names_.new_slot(allowed), added.slot);
}

Kind ArrayTyper::sweep(Nodes children) {
    const auto loop = SweepSyntax::of(children);
    const auto [begin, end] = RangeSyntax::of(tree_, loop.range);
    if (tree_.text(begin) != "0") names_.fail(begin, "a sweep starts at 0");
    scalar(end, Elem::Index);
    return body([&] {
        is_in_sweep_ = true;
        bind(loop.counter, kind_of(Elem::Index));
        return scope(loop.body, [&](NodeId last) {
            if (is_control(tree_.form(last)) && value(last).empty()) return Kind();
            std::vector<Kind> all;
            for (const NodeId each : tuple_parts(tree_, last)) all.push_back(sink(each));
            return joined(all);
        });
    });
}

Kind ArrayTyper::sink(NodeId node) {
    const ArrayOperation* called = sink_called_by(tree_, node);
    if (called == nullptr)
        names_.fail(node, "expected a result of a sweep",
                    "those are each(v), kept(condition, v), total(f, neutral, v), scattered(array, "
                    "i, v) and binned(f, neutral, bins, i, v)");
    const Op op = called->op;
    const std::vector<NodeId> children = tree_.children(node);
    const Nodes arguments = Nodes(children).subspan(1);
    Kind values = value(arguments.back());
    if (values.empty() || (values.size() > 1 && (op == Op::Each || op == Op::Scattered)))
        names_.fail(arguments.back(), "expected one value here");
    if (op == Op::Kept) scalar(arguments.front(), Elem::Bool);
    if (op == Op::Scattered) {
        const auto [array, index, written] = leading<3>(arguments);
        require(written, rows({&array, 1}).front(), values);
        scalar(index, Elem::Index);
    }
    if (op == Op::Total || op == Op::Binned) combined(arguments, values);
    if (op == Op::Binned) {
        const auto [combine, neutral, bins, index] = leading<4>(arguments);
        scalar(bins, Elem::Index);
        scalar(index, Elem::Index);
    }
    return op == Op::Total ? values : stacked(values);
}

}  // namespace pleat
